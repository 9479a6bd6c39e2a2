//! `wait --for`, with a program that draws its screen again.

use crate::support::Host;

#[test]
fn text_that_is_drawn_again_is_not_new_and_one_more_copy_is() {
    for screen in ["", r"\033[?1049h"] {
        let host = Host::new();
        host.pad(&format!(
            r#"stty -echo; printf '{screen}finished\nready\n'
            while read -r rows; do printf "\033[2J\033[H$rows\n"; done"#
        ));
        host.wait_for_text("pad", "ready");
        host.ok(&["send", "--enter", "pad", r"title\n finished\nturn 1"]);
        host.wait_for_text("pad", "turn 1");
        let wait = ["wait", "--for", "finished", "--timeout", "0", "pad"];
        assert_eq!(host.error_code(&wait), "timeout");
        host.ok(&["send", "--enter", "pad", r"finished\nfinished"]);
        host.wait_for_text("pad", "finished");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn what_a_shell_s_next_command_prints_is_new_even_after_a_clear() {
    let host = Host::new();
    host.start(&["--name", "pad", "env", "PS1=$ ", "sh"]);
    for _ in 0..2 {
        host.wait_for_text("pad", r"^\$ $");
        host.ok(&["send", "--enter", "pad", r"printf '\033[2J\033[H%s\n' $((6 * 7))"]);
        host.wait_for_text("pad", "^42$");
    }
}
