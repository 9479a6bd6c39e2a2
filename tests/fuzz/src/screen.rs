//! screen's command language and its format strings.

use crate::protocol::Profile;
use crate::screenrc::{self, Dialect, Facts, Listed, Order, words};
use crate::text;

/// Reads a file. Whatever is split into words must read back the same when it is bound to a key.
pub fn commands(input: &[u8]) {
    let mut profile = Profile::default();
    // The same bytes serve as a program's output, which must translate alike however it is cut.
    let translated = |length: usize| {
        let mut dialect = Dialect { is_screen_type: true, ..Dialect::default() };
        input.chunks(length).flat_map(|it| dialect.translate(it, &mut None)).collect::<Vec<u8>>()
    };
    assert_eq!(translated(61), translated(usize::MAX));
    for line in words::lines(input) {
        let variables = |name: &[u8]| screenrc::variable(&profile, &[], name);
        let Ok(split) = words::split(line, &variables) else { continue };
        if let Ok(again) = words::split(words::join(&split).as_bytes(), &variables) {
            assert_eq!(again, split);
        }
        let commands = words::commands(split, &variables).unwrap_or_default();
        let orders: Vec<_> = commands.iter().flat_map(|it| Order::parse(it, &variables)).collect();
        for order in orders {
            if let Order::Set(setting) = order {
                screenrc::apply(&mut profile, setting);
            }
        }
        if screenrc::check_size(&profile).is_err() {
            return;
        }
    }
}

/// The first byte is the width. The lines are the format, a window's title and a backtick's output.
pub fn formats(input: &[u8]) {
    let [cols, rest @ ..] = input else { return };
    let cols = usize::from(*cols) + 1;
    let text = words::text_of(rest);
    let mut lines = text.splitn(3, '\n');
    let [format, title, output] = [(); 3].map(|()| lines.next().unwrap_or_default());
    let window = |number| Listed {
        number,
        title: title.into(),
        is_silent: number == 2,
        ..Listed::default()
    };
    let facts = Facts {
        windows: &[0, 1, 2].map(window),
        number: 1,
        status: title,
        backticks: &[(1, output.into())],
        ..Facts::default()
    };
    let drawn = screenrc::draw(format, &facts, &Profile::default(), true, cols);
    let row: String = drawn.split('\x1b').filter_map(|it| Some(it.split_once('m')?.1)).collect();
    assert_eq!((text::width(&row), &text::inert(&row)), (cols, &row));
}
