//! A list of harnesses, seen as sessions.

use std::collections::HashMap;

use crate::protocol::Info;

/// Sessions come in the order of their first harness in the list, and windows by number.
pub fn by_session(infos: Vec<Info>) -> Vec<Vec<Info>> {
    let mut places = HashMap::new();
    let mut sessions: Vec<Vec<Info>> = Vec::new();
    for info in infos {
        let place = *places.entry(info.session_name().to_owned()).or_insert(sessions.len());
        match sessions.get_mut(place) {
            Some(windows) => windows.push(info),
            None => sessions.push(vec![info]),
        }
    }
    for windows in &mut sessions {
        windows.sort_by_key(|info| info.window);
    }
    sessions
}

/// The same, as one list.
pub fn in_session_order(infos: Vec<Info>) -> Vec<Info> {
    by_session(infos).into_iter().flatten().collect()
}
