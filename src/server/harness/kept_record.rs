//! A window of a kept session, to and from its record in the session's file.

use super::kept_window::KeptWindow;
use super::{Harness, Registration};
use crate::config::bytes::Bytes;
use crate::config::definition::Definition;
use crate::stored::record::{Picture, Window};
use crate::sys::clock;

impl Harness {
    pub fn record(&self, picture: Picture) -> Window {
        let kept = self.kept.as_deref().cloned().unwrap_or_default();
        Window {
            name: self.name().into(),
            number: self.place.number,
            label: self.label.clone(),
            renamed_from: self.renamed_from.clone(),
            definition: Definition { variables: None, ..self.definition.clone() },
            variables: self.environment.lasting(),
            folder: kept.folder,
            scratch_dir: Bytes::of(&self.scratch_dir),
            closes_at_exit: kept.closes_at_exit || self.registration == Registration::UntilExit,
            has_prompt: kept.has_prompt,
            started_at: self.started_at.unwrap_or_else(clock::unix_s),
            run: self.stored_run(),
            conversation: self.conversation.clone(),
            picture,
        }
    }

    /// For one that has just been added. It stays stopped.
    pub fn take_record(&mut self, record: &Window) {
        self.kept = Some(Box::new(KeptWindow {
            is_dormant: true,
            folder: record.folder.clone(),
            closes_at_exit: record.closes_at_exit,
            has_prompt: record.has_prompt,
            ..KeptWindow::default()
        }));
        self.label.clone_from(&record.label);
        self.renamed_from.clone_from(&record.renamed_from);
        self.conversation.clone_from(&record.conversation);
        self.started_at = Some(record.started_at);
        // So that the next run starts below what is there.
        self.console.revision = 1;
        if let Some(run) = &record.run {
            self.inherit_run(run);
        }
    }
}
