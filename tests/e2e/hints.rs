//! A hint after a mistake helps, or is left out.

use crate::support::Host;

#[test]
fn another_tool_s_verb_leads_to_ours() {
    let host = Host::new();
    host.run(&["kill", "x"]).assert_failed(2, "try `harness rm`");
    host.run(&["send-keys", "x"]).assert_failed(2, "try `harness send`");
    host.run(&["htop"]).assert_failed(2, "`harness run htop`");
}

#[test]
fn a_key_that_is_near_to_none_gets_only_the_list() {
    let host = Host::new();
    for (line, words) in [
        ("volumes = ['db']", "unknown key 'volumes'\n"),
        ("cwd = 'site'", "the nearest is 'workdir'"),
        ("desc = 'site'", "the nearest is 'description'"),
    ] {
        host.write("harness.toml", format!("[harness.web]\nargs = ['cat']\n{line}"));
        host.run(&["up"]).assert_failed(1, words);
    }
}
