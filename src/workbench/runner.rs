//! The test runners, and the files that mark a project as using one.

use std::path::Path;

pub const SCRIPT: &str = "run_tests.py";

#[derive(Clone, Copy)]
pub enum Runner {
    Script,
    Pytest,
    Cargo,
}

impl Runner {
    /// The first that has a marker wins.
    pub const ALL: [Self; 3] = [Self::Script, Self::Pytest, Self::Cargo];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|runner| runner.name() == name)
    }

    pub fn marked_in(folder: &Path) -> Option<Self> {
        let exists = |marker: &&str| folder.join(marker).is_file();
        Self::ALL.into_iter().find(|runner| runner.markers().iter().any(exists))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Script => "script",
            Self::Pytest => "pytest",
            Self::Cargo => "cargo",
        }
    }

    pub fn markers(self) -> &'static [&'static str] {
        match self {
            Self::Script => &[SCRIPT],
            Self::Pytest => &[
                "pytest.ini",
                "pytest.toml",
                "conftest.py",
                "pyproject.toml",
                "setup.cfg",
                "tox.ini",
            ],
            Self::Cargo => &["Cargo.toml"],
        }
    }
}
