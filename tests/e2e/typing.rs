//! Keys, the prefix and pastes.

use crate::support::Host;

#[test]
fn the_prefix_detaches_in_every_encoding() {
    let host = Host::new();
    host.recording_pad(r"\033[>3u");
    for prefix in
        ["\x02", "\x1b[98;5u", "\x1b[98;133u", "\x1b[98;5:1u\x1b[98;5:3u", "\x1b[27;5;98~"]
    {
        let mut terminal = host.attach("pad");
        terminal.send(format!(".{prefix}\x1b[100u"));
        assert_eq!(terminal.exit_code(), 0);
    }
    host.wait_for_file("input", ".....");
}

#[test]
fn other_keys_and_a_doubled_prefix_reach_the_program_unchanged() {
    let host = Host::new();
    host.recording_pad(r"\033[>1u");
    let mut terminal = host.attach("pad");
    terminal.send("\x1b[13;2u\x02\x02\x1b[200~\x02d\x1b[201~é");
    host.wait_for_file("input", "\x1b[13;2u\x02\x1b[200~\x02d\x1b[201~é");
}

#[test]
fn what_only_starts_like_the_prefix_is_let_through() {
    let host = Host::new();
    host.recording_pad("");
    let mut terminal = host.attach("pad");
    terminal.send("\x1b");
    host.wait_for_file("input", "\x1b");
    terminal.send("\x1b[98;");
    host.wait_for_file("input", "\x1b\x1b[98;");
}

#[test]
fn the_prefix_is_the_flag_s_then_the_variable_s_then_the_file_s() {
    let host = Host::new();
    host.write(".config/harness/harness.toml", "[settings]\nprefix = 'ctrl-x'");
    host.recording_pad("");
    for (line, keys) in [
        ("harness attach pad", "\x02\x18d"),
        ("HARNESS_PREFIX=^A harness attach pad", "\x18\x01d"),
        ("HARNESS_PREFIX=^A harness attach --prefix C-t pad", "\x01\x14d"),
    ] {
        let mut terminal = host.shell_terminal(80, 24, line);
        terminal.wait_for_line("READY");
        terminal.send(keys);
        assert_eq!(terminal.exit_code(), 0);
    }
    let mut terminal = host.viewer(80, 24, &["--prefix", "none", "pad"]);
    terminal.send("\x18d\x02d");
    host.wait_for_file("input", "\x02\x18\x01\x18d\x02d");
}

#[test]
fn a_large_paste_arrives_whole() {
    let host = Host::new();
    host.pad(r"stty raw -echo; printf 'READY\r\n'; tee input");
    host.wait_for_text("pad", "READY");
    let text: String = (0..130_000).map(|n| format!("{n:07}\r")).collect();
    let paste = format!("\x1b[200~{text}\x02d\x1b[201~");
    let mut terminal = host.attach("pad");
    terminal.send(&paste);
    let length = || host.home.join("input").metadata().map_or(0, |file| file.len() as usize);
    terminal.wait_until("the paste", |_| length() >= paste.len());
    assert!(host.read("input") == paste);
}

#[test]
fn a_program_that_never_reads_can_still_be_left_and_removed() {
    let host = Host::new();
    host.pad("stty raw -echo; echo READY; exec sleep 999");
    host.wait_for_text("pad", "READY");
    let mut terminal = host.attach("pad");
    terminal.send("x".repeat(4_400_000));
    terminal.wait_for_text("input is discarded");
    terminal.detach();
    host.ok(&["rm", "pad"]);
}

#[test]
#[cfg(target_os = "linux")]
fn many_paste_keys_at_once_queue_a_bounded_amount() {
    let host = Host::new();
    host.pad("stty raw -echo; echo READY; exec sleep 999");
    host.wait_for_text("pad", "READY");
    let copy = serde_json::json!({ "op": "copy", "text": "x".repeat(1 << 20) });
    crate::support::Wire::greeted(&host, &[]).call(copy);
    let mut terminal = host.attach("pad");
    terminal.send("\x02]".repeat(100));
    terminal.detach();
    assert!(host.server_peak_kib() < 40_000, "{}", host.server_peak_kib());
}
