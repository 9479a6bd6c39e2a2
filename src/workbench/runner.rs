//! The test runners, and the files that mark a project as using one.

use std::path::Path;

use super::files;

pub const SCRIPT: &str = "run_tests.py";

const PYTEST_SECTIONS: [&str; 3] = ["[tool.pytest", "[tool:pytest]", "[pytest]"];
/// As in `python/tests/unit`.
const DEEPEST_TESTS: usize = 3;
const NOT_SEARCHED: [&str; 4] = ["target", "venv", "node_modules", "vendor"];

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
        let mut marked = Self::ALL.into_iter().filter(|it| it.markers().iter().any(exists));
        match (marked.next()?, marked.next()) {
            // Linters and packagers have their settings in the same files.
            (Self::Pytest, Some(other)) if !uses_pytest(folder) => Some(other),
            (first, _) => Some(first),
        }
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

/// Whether there are settings for pytest, or tests.
fn uses_pytest(folder: &Path) -> bool {
    let is_for_pytest = |marker: &&str| {
        let Ok(Some(bytes)) = files::read(&folder.join(marker)) else { return false };
        let is_section = |line: &str| PYTEST_SECTIONS.iter().any(|it| line.trim().starts_with(it));
        marker.contains("test") || String::from_utf8_lossy(&bytes).lines().any(is_section)
    };
    Runner::Pytest.markers().iter().any(is_for_pytest) || has_python_tests(folder, DEEPEST_TESTS)
}

fn has_python_tests(folder: &Path, depth: usize) -> bool {
    files::entries(folder).unwrap_or_default().iter().any(|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_test = name.starts_with("test_") && name.ends_with(".py");
        let is_searched = depth > 0 && !name.starts_with('.') && !NOT_SEARCHED.contains(&&*name);
        is_test || name.ends_with("_test.py") || is_searched && has_python_tests(path, depth - 1)
    })
}
