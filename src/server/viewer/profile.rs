//! A viewer's keys, and how they and its backticks follow the profile of its session.

use super::backticks::Ticker;
use crate::key::Key;
use crate::protocol::{Attach, Profile};
use crate::screenrc::keys;
use crate::session::Keymap;

pub fn keymap_of(options: &Attach, profile: Option<&Profile>) -> Keymap {
    let commands = options.commands.as_ref();
    let profile = profile.filter(|_| options.screen_keys);
    let escape = profile.and_then(|it| it.escape.as_ref()).filter(|_| options.follows_escape);
    let named = escape.map(|(prefix, _)| prefix).or(commands.and_then(|it| it.prefix.as_ref()));
    let named = named.and_then(|name| Key::parse(name).ok()).map(Key::normal);
    let prefix = named.or(options.prefix.map(|byte| Key::of(byte.into())));
    let own = commands.map_or(&[][..], |it| &it.keys);
    let Some(profile) = profile else { return Keymap::new(prefix, options.screen_keys, own) };
    let mut keymap = Keymap::new(prefix, true, &[own, &keys::of_profile(prefix, profile)].concat())
        .with_direct(&keys::as_changes(&profile.direct_bindings));
    for ((class, key), line) in &profile.class_bindings {
        keymap.bind_in_class(class, key, &keys::as_command(line));
    }
    keymap
}

/// Those that have not changed run on.
pub fn follow_backticks(tickers: &mut Vec<Ticker>, profile: Option<&Profile>) {
    let wanted = profile.map_or(&[][..], |it| &it.backticks);
    tickers.retain(|ticker| wanted.contains(&ticker.backtick));
    for backtick in wanted {
        if tickers.iter().all(|ticker| ticker.backtick != *backtick) {
            tickers.push(Ticker::new(backtick.clone()));
        }
    }
}
