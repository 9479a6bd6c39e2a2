//! The two meanings of a NAME that the client adds to the server's: a project, and in a project's
//! folder, one of its harnesses by its short name. Neither displaces a meaning that it has already.

use super::context::Context;
use crate::client::{Client, find_stored};
use crate::config::file::Project;
use crate::config::paths;
use crate::error::{Code, Error, Result};
use crate::protocol::{Info, Provenance};

/// What the server takes for a verb, besides a harness's name or label.
#[derive(Clone, Copy)]
pub struct Accepts {
    prefix: bool,
    session: bool,
}

impl Accepts {
    pub const NAME: Self = Self { prefix: false, session: false };
    pub const PREFIX: Self = Self { prefix: true, session: false };
    pub const SESSION: Self = Self { prefix: false, session: true };
    pub const ANY: Self = Self { prefix: true, session: true };

    /// Whether the server finds something by this word.
    fn knows(self, word: &str, listed: &[Info]) -> bool {
        let is_meant = |info: &Info| {
            let is_minted =
                info.provenance != Provenance::Project && info.provenance != Provenance::Config;
            let has_slug =
                |name: &str| is_minted && name.rsplit_once('-').is_some_and(|it| it.0 == word);
            [&info.label, &info.session_label].iter().any(|label| label.as_deref() == Some(word))
                || info.name == word
                || has_slug(&info.name)
                || self.session && (info.session == word || has_slug(&info.session))
        };
        listed.iter().any(is_meant)
            || self.prefix && listed.iter().filter(|it| it.name.starts_with(word)).count() == 1
    }
}

/// The project that the current folder is in, if its file can be read.
pub struct Here(Option<Project>);

impl Here {
    pub fn find(context: &Context) -> Self {
        let folder = paths::absolute(".".as_ref());
        let file = folder.and_then(|folder| Project::find(&folder, &context.paths));
        Self(file.and_then(|file| Project::read(&file)).ok())
    }

    pub fn name(&self) -> Option<&str> {
        Some(&self.0.as_ref()?.name)
    }

    /// Whether the word is the project's name, or a short or full name in its file.
    pub fn has(&self, word: &str) -> bool {
        let short = self.name().and_then(|name| word.strip_prefix(name)?.strip_prefix('/'));
        self.name() == Some(word) || self.lengthen(short.unwrap_or(word)).is_some()
    }

    fn lengthen(&self, word: &str) -> Option<String> {
        let project = self.0.as_ref()?;
        let is_defined = project.harnesses.iter().any(|it| it.name.as_deref() == Some(word));
        is_defined.then(|| format!("{}/{word}", project.name))
    }

    fn full_name(&self, word: &str, accepts: Accepts, listed: &[Info]) -> String {
        let is_meant = |name: &String| {
            listed.iter().any(|it| it.name == *name) && !accepts.knows(word, listed)
        };
        self.lengthen(word).filter(is_meant).unwrap_or_else(|| word.into())
    }

    /// The words, with short names made full. The server is asked only if one may be short.
    pub fn full_names(
        &self,
        words: Vec<String>,
        accepts: Accepts,
        client: &mut Client,
    ) -> Result<Vec<String>> {
        if words.iter().all(|word| self.lengthen(word).is_none()) {
            return Ok(words);
        }
        let listed = client.list()?;
        Ok(words.iter().map(|word| self.full_name(word, accepts, &listed)).collect())
    }

    /// The harnesses of the project that a word means, if it means one.
    pub fn project<'a>(word: &str, accepts: Accepts, listed: &'a [Info]) -> Option<Vec<&'a Info>> {
        let members: Vec<&Info> =
            listed.iter().filter(|it| it.project.as_deref() == Some(word)).collect();
        (!members.is_empty() && !accepts.knows(word, listed)).then_some(members)
    }

    /// For a verb that takes projects: the words, with each project replaced by those of its
    /// harnesses that are `wanted`, and short names made full.
    pub fn expand(
        &self,
        words: &[String],
        accepts: Accepts,
        listed: &[Info],
        wanted: impl Fn(&Info) -> bool,
    ) -> Vec<String> {
        let mut names = Vec::new();
        for word in words {
            match Self::project(word, accepts, listed) {
                Some(members) => names
                    .extend(members.into_iter().filter(|it| wanted(it)).map(|it| it.name.clone())),
                None => names.push(self.full_name(word, accepts, listed)),
            }
        }
        names
    }
}

/// For a verb that needs one harness: its server, and the name to give that.
pub fn connect_to(context: &Context, word: &str, accepts: Accepts) -> Result<(Client, String)> {
    let explain = |error| match stored_window(context, word, &error) {
        Some(name) => {
            Error::new(Code::UnknownHarness, format!("{name} is stopped, and no server is running"))
                .next(format!("`harness attach {name}` or `harness start {name}` resumes it"))
        }
        None => error,
    };
    let mut client = context.connect_for(word).map_err(explain)?;
    let name = full_name(context, &mut client, word, accepts)?;
    Ok((client, name))
}

/// The same for a verb that only looks. With no server, a kept window's file answers.
pub fn look_at(context: &Context, word: &str) -> Result<(Client, String)> {
    connect_to(context, word, Accepts::PREFIX).or_else(|error| {
        let Some(name) = stored_window(context, word, &error) else { return Err(error) };
        Ok((context.connect_to_look()?.ok_or(error)?, name))
    })
}

/// The kept window that a word means, if `error` says that there is no server.
fn stored_window(context: &Context, word: &str, error: &Error) -> Option<String> {
    let found = (error.code == Code::UnknownHarness).then(|| find_stored(&context.paths, word));
    found?.ok().filter(Info::can_resume).map(|info| info.name)
}

pub fn full_name(
    context: &Context,
    client: &mut Client,
    word: &str,
    accepts: Accepts,
) -> Result<String> {
    Ok(Here::find(context).full_names(vec![word.into()], accepts, client)?.remove(0))
}
