//! What screen prints when a terminal leaves it.

use super::session::{Session, is_window};
use crate::client::{self, Wants};
use crate::cmdline::Context;
use crate::protocol::{Close, Reason};
use crate::text;

/// `None` if screen has no words for this end.
pub fn last_words(context: &Context, close: &Close) -> Option<String> {
    let how = match close.reason {
        Reason::Exited | Reason::Removed | Reason::Stopped if close.gone => {
            return Some("[screen is terminating]\n".into());
        }
        Reason::Detached | Reason::Key => "detached",
        Reason::Displaced => "remote detached",
        _ => return None,
    };
    // The terminal may have moved to another session, or its own may have a new name.
    let mut infos = context.try_connect(Wants::Control).ok()??.list().ok()?;
    infos.retain(|info| info.provenance.is_ad_hoc() && is_window(info));
    let mut sessions = client::by_session(infos).into_iter();
    let windows = sessions.find(|windows| windows.iter().any(|info| info.name == close.name))?;
    Some(format!("[{how} from {}]\n", text::inert(&Session::of_windows(windows).full_name())))
}
