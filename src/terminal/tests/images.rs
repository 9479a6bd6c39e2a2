//! Images: where they leave the cursor, how they follow their rows, and what paints them again.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::super::compare::{assert_same, handed_over, like, new_stash, painted};
use super::super::{Budget, CatchUp, Event, Formats, Terminal};
use super::output::Dice;
use super::properties::seeds;
use crate::limits::{IMAGE_BYTES, IMAGES, TURN_WORK};

/// 20 by 10 cells of 10 by 12 pixels.
fn after(output: &str) -> Terminal {
    let mut terminal = Terminal::new(20, 10, 100_000);
    terminal.set_pixels([200, 120]);
    terminal.feed(output.as_bytes());
    terminal
}

/// Three columns wide, with two bands for each row.
fn sixel(rows: usize) -> String {
    format!("\x1bPq#1;2;0;0;100{}\x1b\\", vec!["#1!30~"; 2 * rows].join("-"))
}

fn kitty(keys: &str) -> String {
    format!("\x1b_G{keys};AAAA\x1b\\")
}

/// The start of a PNG file of 30 by 36 pixels.
fn png() -> String {
    BASE64_STANDARD.encode(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x1e\0\0\0\x24\x08\x06\0\0\0")
}

fn iterm(arguments: &str) -> String {
    format!("\x1b]1337;File=inline=1{arguments}:{}\x07", png())
}

/// What a paint has for the images, with `^` for ESC. That is all between the last row and the
/// saved cursor.
fn drawn(terminal: &Terminal) -> String {
    let (mut bare, all) = (Vec::new(), painted(terminal));
    let mut replay = CatchUp::new(terminal.first_line(), terminal.size().0);
    replay.history(terminal, usize::MAX, &mut bare);
    replay.screen(terminal, &mut bare);
    let end =
        all.len() - bare.iter().rev().zip(all.iter().rev()).take_while(|(a, b)| a == b).count();
    let is_image = |at: &usize| {
        [&b"\x1bP"[..], b"\x1b_", b"\x1b]1337"].iter().any(|it| all[*at..].starts_with(it))
    };
    let Some(first) = (0..all.len()).find(is_image) else { return String::new() };
    let start =
        all[..first].iter().rposition(|&byte| byte == 0x1b).filter(|_| all[first - 1] == b'H');
    let start = start.unwrap_or(first);
    assert!(end <= start + all.len() - bare.len());
    String::from_utf8_lossy(&all[start..][..all.len() - bare.len()]).replace('\x1b', "^")
}

fn shown(text: &str) -> String {
    text.replace('\x1b', "^")
}

#[test]
fn the_cursor_moves_as_a_terminal_s_does() {
    let file = png();
    let (head, tail) = file.split_at(8);
    for (output, cursor) in [
        (sixel(5), (6, 0)),
        ("\x1bP0;1q\"1;1;30;25\x1b\\".into(), (4, 0)),
        (format!("\x1b[?80h{}", sixel(5)), (1, 2)),
        (format!("\x1b[?8452h{}", sixel(5)), (5, 5)),
        (sixel(40), (9, 0)),
        (kitty("a=T,s=30,v=60"), (5, 5)),
        (kitty("a=T,s=30,v=60,C=1"), (1, 2)),
        (kitty("a=T,s=30,v=60,U=1,i=1,c=3,r=5"), (1, 2)),
        (kitty("a=T,s=30,v=60,c=6"), (9, 8)),
        (kitty("a=T,s=30,v=60,y=36,X=1"), (2, 6)),
        (kitty("a=T,s=1,v=1,c=18,r=2"), (3, 0)),
        (kitty("a=T,s=30,v=24,t=s"), (2, 5)),
        (kitty("i=4,s=30,v=24"), (1, 2)),
        (kitty("i=4,s=30,v=24") + &kitty("a=p,i=4") + &kitty("a=p,i=5,r=3"), (2, 5)),
        (format!("\x1b_Ga=T,f=100,m=1;{head}\x1b\\\n\x1b_Gm=0;{tail}\x1b\\"), (4, 5)),
        (iterm(""), (3, 5)),
        (iterm(";width=60px"), (6, 8)),
        (iterm(";height=50%"), (5, 7)),
        (iterm(";width=4;height=2"), (2, 6)),
        (iterm(";doNotMoveCursor=1"), (1, 2)),
        (iterm("").replace("inline=1", "name=eA=="), (1, 2)),
        (
            format!(
                "\x1b]1337;MultipartFile=inline=1\x07\x1b]1337;FilePart={head}\x07\x1b]1337;FilePart={tail}\x07\x1b]1337;FileEnd\x07"
            ),
            (3, 5),
        ),
    ] {
        let (row, col, _) = after(&format!("\x1b[2;3H{output}")).cursor();
        assert_eq!((row, col), cursor, "{output:?}");
    }
    let mut terminal = after("\x1b[2;3H");
    terminal.set_stays_on_sixels(true);
    terminal.feed(sixel(5).as_bytes());
    assert_eq!(terminal.cursor(), (5, 2, true));
}

#[test]
fn an_image_in_the_cells_scrolls_with_its_rows_and_gives_way_to_text() {
    for image in [sixel(3), iterm("")] {
        let with = |more: &str| drawn(&after(&format!("\x1b[5;3H{image}{more}")));
        let at = |row: usize| shown(&format!("\x1b[{row};3H{image}"));
        assert_eq!(with(""), at(5));
        assert_eq!(with("\x1b[10H\n\n"), at(3));
        assert_eq!(with("\x1b[H\x1b[L"), at(6));
        assert_eq!(with("\x1b[8;10r\x1b[S"), at(5));
        assert_eq!(with("\x1b[?1049h\x1b[2J\x1b[?1049l"), at(5));
        assert_eq!(with("\x1b[6;2Hab\x1b[7;5H\x1b[K"), at(5) + "^[6;3H^[1Xb^[7;5H^[1X");
        assert_eq!(with(&format!("\x1b[5;3H{image}")), at(5));
        for erase in
            ["\x1b[2J", "\x1b[5H\x1b[J", "\x1bc", "\x1b[7S", "\x1b[5H     \r\n     \r\n     "]
        {
            let terminal = after(&format!("\x1b[5;3H{image}{erase}"));
            assert_eq!((drawn(&terminal).as_str(), terminal.image_bytes()), ("", 0), "{erase:?}");
        }
        assert_eq!(after(&format!("\x1b[?1049h{image}\x1b[?1049l")).image_bytes(), 0);
    }
}

#[test]
fn what_has_scrolled_away_is_left_out() {
    for (image, expected) in [
        (sixel(3), "^[1;1H^Pq\"1;1;30;12#1;2;0;0;100#1#1!30~-#1!30~^\\".into()),
        (kitty("a=T,s=30,v=36"), "^[1;1H^_Ga=T,s=30,v=36,y=24,h=12,C=1,q=2;AAAA^\\".into()),
        (kitty("a=T,s=9,v=9,r=3"), "^[1;1H^_Ga=T,s=9,v=9,r=1,y=6,h=3,C=1,q=2;AAAA^\\".into()),
        (
            iterm(""),
            shown(&format!("^[1;1H{}", iterm("").replace("File=", "File=width=3;height=1;"))),
        ),
    ] {
        assert_eq!(drawn(&after(&format!("{image}\x1b[2S"))), expected);
    }
}

#[test]
fn kitty_s_images_are_sent_quietly_with_every_placement() {
    let output = [
        "\x1b_Gi=7,s=10,v=12,q=1,m=1;AAAA\x1b\\\x1b_Gm=0,q=1;BBBB\x1b\\",
        "\x1b[2;2H\x1b_Ga=p,i=7,p=1\x1b\\\x1b[3;3H\x1b_Ga=p,i=7,p=1,z=-1\x1b\\",
        "\x1b_Ga=p,i=7,p=2,U=1,c=2,r=2\x1b\\\x1b_Ga=f,i=7;CCCC\x1b\\\x1b[H\x1b[J",
        "\x1b_Ga=T,I=9,s=1,v=1,m=1;DDDD\x1b\\",
    ];
    let expected = [
        "^[3;3H^_Gi=7,s=10,v=12,q=2,m=1,a=T,p=1,z=-1,C=1;AAAA^\\^_Gm=0,q=2;BBBB^\\",
        "^_Ga=f,i=7,q=2;CCCC^\\^_Gi=7,a=p,p=2,U=1,c=2,r=2,q=2^\\",
        // The program will send the rest of this one, and has the reply to it coming.
        "^_Ga=T,I=9,s=1,v=1,m=1;DDDD^\\",
    ];
    assert_eq!(drawn(&after(&output.concat())), expected.concat());
}

#[test]
fn kitty_s_deletes_take_what_they_name() {
    let images = format!(
        "{}\x1b[4;6H{}{}\x1b[H",
        kitty("a=T,i=1,p=3,s=10,v=24"),
        kitty("a=T,I=2,s=10,v=24,z=5"),
        kitty("a=T,i=3,s=1,v=1,U=1")
    );
    // How many are still shown, and how many are only kept.
    for (keys, left) in [
        ("q=2", (1, 2)),
        ("d=A", (1, 0)),
        ("d=i,i=3", (2, 1)),
        ("d=I,i=1,p=4", (3, 0)),
        ("d=I,i=1,p=3", (2, 0)),
        ("d=N,I=2", (2, 0)),
        ("d=R,x=1,y=3", (1, 0)),
        ("d=c", (2, 1)),
        ("d=P,x=6,y=5", (2, 0)),
        ("d=q,x=6,y=5,z=4", (3, 0)),
        ("d=x,x=6", (2, 1)),
        ("d=y,y=3", (3, 0)),
        ("d=Z,z=5", (2, 0)),
    ] {
        let paint = drawn(&after(&format!("{images}\x1b_Ga=d,{keys}\x1b\\")));
        assert_eq!((paint.matches("a=T").count(), paint.matches("a=t").count()), left, "{keys}");
    }
}

#[test]
fn an_image_keeps_its_line_through_a_resize_and_its_rows_in_other_cells() {
    let mut terminal = after(&format!("{}\r\n{}text", "x".repeat(30), sixel(2)));
    assert!(drawn(&terminal).starts_with("^[3;1H^Pq#1"));
    for (cols, row) in [(10, 4), (40, 2)] {
        terminal.resize(cols, 10);
        terminal.set_pixels([10 * cols as u16, 120]);
        assert_eq!(drawn(&terminal), shown(&format!("\x1b[{row};1H{}", sixel(2))));
    }
    terminal.feed((kitty("a=T,s=30,v=36") + "\r\n" + &iterm("")).as_bytes());
    terminal.set_pixels([200, 60]);
    let paint = drawn(&terminal);
    for part in ["\"1;1;30;12", "v=36,r=3", "width=3;height=3"] {
        assert!(paint.contains(part), "{part} in {paint}");
    }
}

#[test]
fn the_oldest_images_make_room_and_one_that_is_too_large_still_moves_the_cursor() {
    let large =
        |id: usize, bytes: usize| format!("\x1b_Gi={id},s=1,v=1;{}\x1b\\", "A".repeat(bytes));
    let mut terminal =
        after(&(1..=4).map(|id| large(id, IMAGE_BYTES * 3 / 10)).collect::<String>());
    let paint = drawn(&terminal);
    assert_eq!([1, 2, 4].map(|id| paint.contains(&format!("Gi={id},"))), [false, true, true]);
    for piece in format!("\x1bPq~{}--~\x1b\\", "?".repeat(IMAGE_BYTES)).as_bytes().chunks(65536) {
        terminal.feed(piece);
        assert!(terminal.image_bytes() <= IMAGE_BYTES);
    }
    assert_eq!((terminal.cursor().0, terminal.image_bytes()), (2, 0));
    let many = after(&(1..3000).map(|id| large(id, 4)).collect::<String>());
    assert_eq!(drawn(&many).matches("^_G").count(), IMAGES);
}

#[test]
fn a_large_image_is_read_and_painted_in_many_turns() {
    let image = format!("\x1bPq{}\x1b\\", "~$".repeat(IMAGE_BYTES / 3));
    let (mut terminal, mut rest) = (after(""), image.as_bytes());
    while !rest.is_empty() {
        let taken = terminal.feed_within(rest, &mut Budget::of_turn());
        assert!(taken < TURN_WORK / 4);
        rest = &rest[taken..];
    }
    let mut out = Vec::new();
    let paint = CatchUp::new(0, 20).begin_screen(&terminal, &mut out);
    let (mut paint, mut is_done) = (paint.with_images(&terminal, Formats(7)), false);
    while !is_done {
        let before = out.len();
        is_done = paint.advance(&terminal, &mut Budget::of_turn(), &mut out);
        assert!(out.len() - before <= TURN_WORK + 1000);
    }
    assert!(out.len() > image.len());
}

#[test]
fn a_cancelled_image_leaves_nothing() {
    for length in [10, 100_000] {
        let terminal = after(&format!("\x1bPq{}\x18", "~".repeat(length)));
        assert_eq!((terminal.cursor().0, terminal.state.images.is_none()), (0, true));
    }
}

fn any_output(dice: &mut Dice) -> Vec<u8> {
    let (mut out, file) = (Vec::new(), iterm(";width=#;height=#"));
    for _ in 0..dice.below(30) {
        let template = dice.pick(&[
            "\x1bPq\"1;1;#0;#0!#~-~-!#@\x1b\\",
            "\x1b_Ga=T,s=#0,v=#0;AAAA\x1b\\",
            "\x1b_Ga=T,i=#,s=#,v=#,c=#,r=#,m=1;AAAA\x1b\\",
            "\x1b_Gm=0;AAAA\x1b\\",
            "\x1b_Ga=p,i=#,p=#,y=#\x1b\\",
            "\x1b_Ga=d,d=Y,y=#\x1b\\",
            &file,
            "some text ",
            "\r\n",
            "\x1b[#;#H",
            "\x1b[#;#r",
            "\x1b[#S",
            "\x1b[#L",
            "\x1b[#P",
            "\x1b[K",
            "\x1b[?1049h",
            "\x1b[?1049l",
        ]);
        dice.fill(template, &mut out);
    }
    out
}

#[test]
fn a_paint_of_any_images_disturbs_nothing_and_an_upgrade_keeps_them() {
    for mut dice in seeds(1000) {
        let (mut original, bytes) = (after(""), any_output(&mut dice));
        original.set_stays_on_sixels(dice.below(2) == 0);
        let (before, rest) = bytes.split_at(dice.below(bytes.len() + 1));
        original.feed(before);
        let mut loaded = handed_over(&original, &new_stash());
        let (cols, rows) = (2 + dice.below(30), 1 + dice.below(15));
        for terminal in [&mut original, &mut loaded] {
            terminal.feed(rest);
            terminal.resize(cols, rows);
        }
        let shown = bytes.escape_ascii();
        assert_eq!(
            painted(&original).escape_ascii().to_string(),
            painted(&loaded).escape_ascii().to_string(),
            "{shown}"
        );
        let mut copy = like(&original);
        copy.feed(&painted(&original));
        assert!(!copy.take_events().iter().any(|it| matches!(it, Event::Question(_))), "{shown}");
        assert_same(&original, &copy, &bytes);
    }
}
