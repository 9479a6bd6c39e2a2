//! The rows here are those that GNU screen 4.9 shows, but for the text that is not ASCII.

use super::words::{self, Word};
use super::*;
use crate::protocol::Profile;
use crate::session::Keymap;
use crate::text;

fn variables(name: &[u8]) -> Option<Word> {
    (name == b"A").then(|| b"x y".into())
}

fn split(line: &str) -> Vec<Word> {
    words::split(line.as_bytes(), &variables).unwrap()
}

fn row(format: &str, cols: usize) -> String {
    let drawn = draw(format, &Facts::default(), &Profile::default(), true, cols);
    drawn.split('\x1b').filter_map(|part| Some(part.split_once('m')?.1)).collect()
}

#[test]
fn words_are_split_as_in_screen_and_joined_so_that_they_read_back() {
    for (line, expected) in [
        (r#"a "b c"'d e' '' # f"#, &["a", "b cd e", ""][..]),
        (r#"$A '$A' "${A}z" \$A $NONE. a#b"#, &["x y", "$A", "x yz", "$A", ".", "a#b"]),
        (r"^A \015 '\n' \\ \E ^ ^\", &["\x01", "\r", r"\n", r"\", r"\E", "^", "\x1c"]),
        ("é\t\"it's\"", &["é", "it's"]),
    ] {
        let words = split(line);
        assert_eq!(words.iter().map(|it| words::text_of(it)).collect::<Vec<_>>(), expected);
        assert_eq!(split(&words::join(&words)), words);
    }
}

#[test]
fn an_eval_that_stands_for_itself_is_refused() {
    let itself = |_: &[u8]| Some(b"eval $X $X".to_vec());
    let error = words::commands(vec![b"eval".into(), b"eval $X".into()], &itself).unwrap_err();
    assert!(error.message.contains("nested too deeply"), "{error}");
}

#[test]
fn every_usual_key_can_be_read_and_has_a_command() {
    for (key, command) in keys::usual() {
        Keymap::check(&key, &command).unwrap();
        if let Some(line) = command.strip_prefix("screenrc ") {
            assert_ne!(Order::parse(&split(line), &variables).unwrap(), Order::Nothing);
        }
    }
}

#[test]
fn every_key_that_a_file_can_name_can_be_bound() {
    let sent =
        (0..0x80).map(char::from).chain(['ö']).flat_map(|c| [format!("{c}"), format!("\x1b{c}")]);
    let direct = sent.filter_map(|sent| keys::sequence(sent.as_bytes()));
    let named = ["k;", "F3", "FA", "kb", "kB"].map(|name| keys::termcap(name).unwrap());
    for key in direct.chain(named) {
        Keymap::check(&key, "next").unwrap();
    }
}

#[test]
fn screen_s_dialect_is_translated_however_it_is_cut() {
    let output = b"a\x1bkone\x1b\\\x1b[0;3;38;5;3mb\x1b[23m\x1bg\x1b_hs\x1b\\\x1bktwo\x1b\\\x1b[3A";
    for (is_screen_type, expected) in [
        (true, "a\x1b[0;7;38;5;3mb\x1b[27m\x1b]2;hs\x1b\\\x1b[3A"),
        (false, "a\x1b[0;3;38;5;3mb\x1b[23m\x1bg\x1b_hs\x1b\\\x1b[3A"),
    ] {
        for length in 1..output.len() {
            let mut dialect = Dialect { is_screen_type, ..Dialect::default() };
            let (mut shown, mut title) = (Vec::new(), None);
            for piece in output.chunks(length) {
                shown.extend(dialect.translate(piece, &mut title));
            }
            assert_eq!((&words::text_of(&shown)[..], title.as_deref()), (expected, Some("two")));
        }
    }
}

#[test]
fn a_title_that_never_ends_holds_only_so_much_back() {
    let text = vec![b'x'; crate::limits::SCREEN_TITLE_BYTES];
    let mut dialect = Dialect::default();
    assert_eq!(dialect.translate(b"\x1bk", &mut None), b"");
    assert_eq!(dialect.translate(&text, &mut None), text);
}

#[test]
fn text_is_padded_and_cut() {
    for (format, expected) in [
        ("a%=b%=c%=d%=e%=f", "a      b       c       d       e       f"),
        ("a%=b%020=c%=d", "a                  bc                  d"),
        ("a%+010=b%+25=c", "a         b      c"),
        ("a%=b%-5<c", "a                                 bc"),
        ("abcdefghijk%05=X", "abcdeX"),
        ("abcdefghijk%05L=X", "abcdefghijkX"),
        ("ab%05<X", "abX"),
        ("abcdef%50>ghijklmnop%06<X", "defghiX"),
        ("abcdefghijkl%30L>mn%010=X", "...hijklmnX"),
        ("123%04=abcdefghijkl%50>mnopqrstuvwxyz%014<X", "123 hijklmnopqX"),
        ("%?a%n%?%?%:b%?c%?d", "a0bc"),
        ("日本語%05=e\u{301}", "日本 e\u{301}"),
    ] {
        assert_eq!(row(format, 40).trim_end(), expected, "{format}");
    }
}

#[test]
fn the_rest_of_a_row_takes_the_first_change_after_the_text_unless_it_is_below_a_caption() {
    let drawn =
        |stands_out| draw("%{= r}a%{g}%{b}", &Facts::default(), &Profile::default(), stands_out, 2);
    assert_eq!(drawn(true), "\x1b[0;31ma\x1b[0;32m \x1b[0m");
    assert_eq!(drawn(false), "\x1b[0;31ma\x1b[0m \x1b[0m");
}

#[test]
fn at_any_width_a_row_is_full_and_holds_text_alone() {
    for cols in 1..40 {
        let row = row("漢\x1b[2J字%50L>漢\u{9b}字\n%-3=漢%=字%999n", cols);
        assert_eq!((text::width(&row), &text::inert(&row)), (cols, &row));
    }
}

#[test]
fn the_time_has_screen_s_forms() {
    let facts = Facts { time: Time::of([2026, 1, 3, 2, 16, 7, 9]), ..Facts::default() };
    assert_eq!(
        plain("%c|%C|%0C|%s|%a%A|%d|%D|%LD|%m|%M|%LM|%y|%Y", &facts),
        "16:07| 4:07|04:07|09|pmPM|03|Tue|Tuesday|02|Feb|February|26|2026"
    );
}
