use super::*;

const LIVE: Situation = Situation {
    now: 0,
    kitty: true,
    live: true,
    reply_due: false,
    guards_replies: false,
    asking: false,
    takes_text: false,
    reads_reports: false,
};

/// What reaches the program, with commands in angle brackets and replies in braces.
fn through(reads: &[&[u8]], at: Situation) -> String {
    through_with(&Keymap::new(Some(Key::of('\x02')), false, &[]), reads, at)
}

fn through_with(keymap: &Keymap, reads: &[&[u8]], mut at: Situation) -> String {
    let (mut scanner, mut text) = (Scanner::new(keymap.clone()), String::new());
    for mut read in reads.iter().copied() {
        while !read.is_empty() {
            let mut inputs = Vec::new();
            read = scanner.scan(read, at, &mut inputs);
            text.extend(inputs.into_iter().map(|input| match input {
                Input::Typed(bytes) | Input::Report(bytes) => String::from_utf8(bytes).unwrap(),
                Input::Reply { bytes, .. } => {
                    format!("{{{}}}", String::from_utf8(bytes).unwrap())
                }
                Input::Command(command) => format!("<{}>", command.key().unwrap_or('*')),
                Input::Unbound(key) => format!("<no {}>", key.unwrap()),
                Input::Answer(key) => {
                    at.asking = at.takes_text;
                    format!("<{}>", matches!(key.and_then(Key::character), Some('y' | 'Y')))
                }
                Input::Pasted(bytes) => String::from_utf8(bytes).unwrap().to_uppercase(),
            }));
        }
    }
    text.replace("}{", "")
}

#[track_caller]
fn assert_at_every_split(sent: &str, at: Situation, expected: &str) {
    for cut in 0..sent.len() {
        let (first, second) = sent.as_bytes().split_at(cut);
        assert_eq!(through(&[first, second], at), expected, "{sent:?} cut at {cut}");
    }
}

#[test]
fn the_prefix_is_known_in_every_encoding_and_split() {
    for prefix in [
        "\x02",
        "\x1b[98;5u",
        "\x1b[98;133u",
        "\x1b[98;5:1u\x1b[98;5:3u",
        "\x1b[27;5;98~",
        "\x1b[1080::98;5u",
    ] {
        for key in ["d", "\x04", "\x1b[100u", "\x1b[100;65u", "\x1b[100;5u"] {
            assert_at_every_split(&format!("a{prefix}{key}z"), LIVE, "a<d>z");
        }
    }
}

#[test]
fn a_modifier_pressed_alone_is_not_the_command() {
    assert_at_every_split("\x1b[98;5u\x1b[57441;2u\x1b[47:63;2u", LIVE, "\x1b[57441;2u<?>");
}

#[test]
fn the_prefix_or_its_letter_sends_the_prefix_as_it_came() {
    assert_at_every_split("\x02\x02\x02b", LIVE, "\x02\x02");
    assert_at_every_split("\x1b[98;5ub", LIVE, "\x1b[98;5u");
    let as_in_screen = Keymap::new(Some(Key::of('\x02')), true, &[]);
    assert_eq!(through_with(&as_in_screen, &[b"\x02\x02"], LIVE), "<l>");
}

#[test]
fn any_key_can_be_the_prefix() {
    for (name, prefix, near) in [
        ("`", "`", "~"),
        ("`", "\x1b[96u", "\x1b[96;5u"),
        ("F12", "\x1b[24~", "\x1b[24;2~"),
        ("F2", "\x1bOQ", "\x1bOP"),
        ("§", "§", "¨"),
        ("M-a", "\x1ba", "\x1bb"),
    ] {
        let keymap = Keymap::new(Key::parse(name).ok(), false, &[]);
        let sent = format!("{near}{prefix}{prefix}{prefix}dz");
        for cut in 0..sent.len() {
            let (first, second) = sent.as_bytes().split_at(cut);
            let at = Situation { reads_reports: true, ..LIVE };
            let passed = through_with(&keymap, &[first, second], at);
            assert_eq!(passed, format!("{near}{prefix}<d>z"), "{name} cut at {cut}");
        }
    }
}

#[test]
fn keys_that_move_a_border_repeat_until_another_is_typed() {
    assert_at_every_split("\x02HH\x1b[1;5AxH", LIVE, "<*><*><*>xH");
}

#[test]
fn a_paste_at_a_prompt_is_text_for_it() {
    let at = Situation { asking: true, takes_text: true, ..LIVE };
    assert_at_every_split("\x1b[200~ab\x1b[201~y", at, "<false>AB<true>");
}

#[test]
fn other_keys_and_pastes_pass_unchanged() {
    for sent in [
        "\x1b[13;2u\x1b[98;7u\x1bOA\x1b[1;5C\x1bb\x1b]x",
        "\x1b[200~\x02d\x1b\x1b[201~",
        "\x1b[M\x02d!",
    ] {
        assert_at_every_split(sent, LIVE, sent);
    }
    assert_at_every_split("\x1b[200~x\x1b[201~\x02d", LIVE, "\x1b[200~x\x1b[201~<d>");
}

#[test]
fn a_question_takes_one_whole_key_or_paste() {
    for (sent, expected) in [
        ("yz", "<true>z"),
        ("\x1b[121;2u\x1b[121;2:3uz", "<true>z"),
        ("\x1b[Az", "<false>z"),
        ("\x02dz", "<false>dz"),
        ("жz", "<false>z"),
        ("\x1b[200~yes\x1b[201~z", "<false>z"),
        ("\x1b[Iy", "\x1b[I<true>"),
    ] {
        assert_at_every_split(sent, Situation { asking: true, ..LIVE }, expected);
    }
}

#[test]
fn nothing_of_an_unbound_character_reaches_the_program() {
    assert_at_every_split("a\x02жz", LIVE, "a<no ж>z");
}

#[test]
fn a_lone_escape_waits_only_under_kitty_flags() {
    assert_eq!(through(&[b"\x1b"], Situation { kitty: false, ..LIVE }), "\x1b");
    assert_eq!(through(&[b"\x1b"], LIVE), "");
}

#[test]
fn replies_are_told_from_typing_in_a_painted_viewer() {
    for reply in [
        "\x1b[12;1R",
        "\x1b[?62;22c",
        "\x1b[?1u",
        "\x1b[8;24;80t",
        "\x1b]11;rgb:0/0/0\x07",
        "\x1bP>|x\x1b\\",
    ] {
        assert_at_every_split(reply, Situation { live: false, ..LIVE }, &format!("{{{reply}}}"));
    }
}
