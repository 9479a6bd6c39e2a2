//! What real terminals have last said of their colours and their theme, for programs that ask while
//! they have none.

use std::collections::BTreeMap;

use crate::escape::reply;

/// By topic, each reply without its end. Only a reply to a known query comes here, which bounds them.
#[derive(Default)]
pub struct Colours(pub BTreeMap<String, String>);

impl Colours {
    pub fn learn(&mut self, reply: &[u8]) {
        let Some(theme) = reply::theme_report(reply) else { return };
        let topic = reply::topic(reply);
        if topic == reply::BACKGROUND {
            self.0.insert(reply::THEME.into(), theme.into());
        }
        self.0.insert(topic, reply::split_end(&String::from_utf8_lossy(reply)).0.into());
    }

    /// It ends as the query does. It is empty if no terminal has told.
    pub fn answer(&self, topic: &str, query: &str) -> String {
        self.0
            .get(topic)
            .map(|known| format!("{known}{}", reply::split_end(query).1))
            .unwrap_or_default()
    }
}
