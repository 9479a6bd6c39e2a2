//! The scenarios of the scratchpad specification, each under its own name.

use serde_json::json;

use crate::support::{Host, Outcome, Terminal, Wire};

/// A host with stand-ins for the agents on its `PATH`.
struct Agents(Host);

impl Agents {
    fn new() -> Self {
        let host = Host::new();
        for agent in ["claude", "crush", "htop"] {
            host.script(&format!("bin/{agent}"), &format!("echo {agent} has [$*]; exec cat"));
        }
        Self(host)
    }

    fn command(&self, line: &str) -> std::process::Command {
        let mut command = self.0.program("sh");
        command.args(["-c", &format!("PATH=$HOME/bin:$PATH; {line}")]);
        command
    }

    fn run(&self, line: &str) -> String {
        Outcome::of(&mut self.command(line)).assert_ok().trim().into()
    }

    fn at_terminal(&self, line: &str) -> Terminal {
        Terminal::open(2000, 24, self.command(line))
    }
}

#[track_caller]
fn assert_minted(name: &str, slug: &str) {
    let suffix = name.strip_prefix(&format!("{slug}-")).unwrap_or_else(|| panic!("{name}"));
    let base36 = |byte: u8| byte.is_ascii_digit() || byte.is_ascii_lowercase();
    assert!(suffix.len() == 4 && suffix.bytes().all(base36), "{name}");
}

#[test]
fn agent_scratchpad() {
    let agents = Agents::new();
    let name = agents.run("harness run claude opus-5");
    assert_minted(&name, "claude-opus-5");
    let info = agents.0.info(&name);
    assert_eq!(
        [&info["provenance"], &info["kind"], &info["state"], &info["restart"]],
        ["scratch", "claude-code", "running", "no"]
    );
    assert_eq!(agents.0.wait_for_text(&name, "has"), "claude has [opus-5]");
}

#[test]
fn project_named_scratch_refused() {
    let host = Host::new();
    host.write("scratch/harness.toml", "[harness.web]\nargs = ['cat']");
    host.write("other/harness.toml", "[project]\nname = 'ScRaTcH'\n[harness.web]\nargs = ['cat']");
    for folder in ["scratch", "other"] {
        let outcome = host.shell(&format!("cd {folder} && harness project up --json"));
        assert_eq!(outcome.json()["error"]["code"], "invalid_project");
        assert!(outcome.stdout.contains("reserved"), "{outcome:?}");
    }
    host.start(&["cat"]);
    let up = json!({ "id": 1, "op": "project_up", "name": "scratch", "harnesses": [{ "name": "a", "args": ["cat"] }] });
    assert_eq!(Wire::greeted(&host, &[]).call(up).1["code"], "invalid_project");
}

#[test]
fn generic_command_scratchpad() {
    let agents = Agents::new();
    let info = agents.0.info(&agents.run("harness run htop"));
    assert_eq!((&info["kind"], &info["command"]), (&json!("generic"), &json!(["htop"])));
}

#[test]
fn kind_collision_disambiguated() {
    let agents = Agents::new();
    let literal = agents.0.info(&agents.run("harness run --kind generic crush"));
    assert_eq!((&literal["kind"], &literal["command"]), (&json!("generic"), &json!(["crush"])));
    assert_eq!(agents.0.info(&agents.run("harness run crush"))["kind"], "crush");
    let all_arguments = agents.0.info(&agents.run("harness run --kind claude crush"));
    assert_eq!(all_arguments["command"], json!(["claude", "crush"]));
}

#[test]
fn daemon_not_running() {
    let host = Host::new();
    assert_eq!(host.error_code(&["--no-autostart", "run", "cat"]), "daemon_unreachable");
    host.shell("HARNESS_AUTOSTART=0 harness run cat").assert_failed(1, "no server is running");
    assert_eq!(host.error_code(&["--socket", "/dev/null/x", "run", "cat"]), "daemon_unreachable");
    assert!(host.names().is_empty() && !host.socket().exists());
}

#[test]
fn interactive_run_attaches_automatically() {
    let agents = Agents::new();
    let mut terminal = agents.at_terminal("harness run claude opus-5");
    terminal.wait_for_line("claude has [opus-5]");
    let name = terminal.lines()[0].clone();
    assert_minted(&name, "claude-opus-5");
    assert_eq!(agents.0.info(&name)["viewers"], 1);
}

#[test]
fn detach_leaves_it_running_in_the_background() {
    let agents = Agents::new();
    let mut terminal = agents.at_terminal("harness run --detach claude opus-5");
    assert_eq!((terminal.exit_code(), terminal.lines()), (0, agents.0.names()));
    agents.0.attach("claude").wait_for_line("claude has [opus-5]");
}

#[test]
fn json_never_attaches() {
    let agents = Agents::new();
    let mut terminal = agents.at_terminal("harness run --json claude opus-5");
    assert_eq!(terminal.exit_code(), 0);
    let reply: serde_json::Value = serde_json::from_slice(&terminal.raw).unwrap();
    assert_eq!(reply["name"], reply["harness_info"]["name"]);
    assert_eq!(reply["harness_info"]["state"], "running");
}

#[test]
fn piped_stdio_never_attaches() {
    let agents = Agents::new();
    let mut terminal =
        agents.at_terminal("harness run claude | cat; harness run claude < /dev/null");
    assert_eq!((terminal.exit_code(), terminal.lines()), (0, agents.0.names()));
    assert_eq!(terminal.lines().len(), 2);
}

#[test]
fn no_collision_between_identical_invocations() {
    let agents = Agents::new();
    let names = [(); 2].map(|()| agents.run("harness run claude opus-5"));
    assert_ne!(names[0], names[1]);
    assert_eq!(agents.0.names(), names);
}

#[test]
fn explicit_slug_still_suffixed() {
    let agents = Agents::new();
    assert_minted(&agents.run("harness run --name mypad claude"), "mypad");
    assert_minted(&agents.run("harness run --name ' My  Pad!' claude"), "my-pad");
    assert_minted(&agents.run("harness run --name '日本' claude"), "scratch");
}

#[test]
fn state_json_stays_clean() {
    let host = Host::new();
    host.write("harness.toml", "[harness.web]\nargs = ['cat']");
    host.ok(&["up"]);
    let name = host.start(&["--name", "secretive", "cat"]);
    for verb in ["describe", "stop", "start", "rm"] {
        host.ok(&[verb, &name]);
        for durable_verb in ["stop", "start"] {
            host.ok(&[durable_verb, "home/web"]);
            let state = std::fs::read_to_string(host.state_file()).unwrap();
            assert!(state.contains("home/web") && !state.contains("secretive"), "{state}");
        }
    }
}

#[test]
fn daemon_restart_discards_scratchpads() {
    let host = Host::new();
    host.start(&["cat"]);
    host.ok(&["daemon", "stop", "--force"]);
    let second = host.start(&["cat"]);
    assert_eq!(host.names(), [second]);
    host.kill_server();
    let third = host.start(&["cat"]);
    assert_eq!(host.names(), [third]);
}

#[test]
fn attach_to_a_scratchpad() {
    let host = Host::new();
    let mut terminal = host.attach(&host.start(&["sh"]));
    terminal.type_line("echo is$((6 * 7))");
    terminal.wait_for_text("is42");
}

#[test]
fn exited_scratchpad_stays_inspectable() {
    let host = Host::new();
    let name = host.pad("echo out; exit 7");
    assert_eq!(host.wait_for_exit(&name), 7);
    let info = &host.json(&["list"])[0];
    assert_eq!(
        (&info["state"], &info["last_exit_code"], &info["pid"]),
        (&json!("exited"), &json!(7), &json!(null))
    );
    // The released client has the number alone.
    assert!(host.ok(&["list"]).replace("(exit 7)", "7").contains("exited 7"));
    assert_eq!(host.logs(&name), "out\n");
}

#[test]
fn remove_a_scratchpad() {
    let host = Host::new();
    let (kept, removed) = (host.start(&["cat"]), host.start(&["cat"]));
    let pid = host.pid(&removed);
    host.ok(&["rm", &removed]);
    assert_eq!((host.names(), crate::support::is_alive(pid)), (vec![kept], false));
    assert_eq!(host.error_code(&["rm", &removed]), "not_removable");
}

#[test]
fn scratch_run_round_trip() {
    let agents = Agents::new();
    let _server = agents.0.serve(agents.command("exec harness daemon"));
    let request =
        json!({ "id": 1, "op": "scratch_run", "harness": "claude-code", "args": ["opus-5"] });
    let (kind, reply) = Wire::greeted(&agents.0, &["control"]).call(request);
    assert_eq!((kind, &reply["id"], &reply["op"]), (3, &json!(1), &json!("scratch_run")));
    assert_minted(reply["data"]["name"].as_str().unwrap(), "claude-opus-5");
    assert_eq!(reply["data"]["harness_info"]["state"], "running");
}

#[test]
fn empty_argv_rejected() {
    let host = Host::new();
    let _server = host.serve(host.command(&["daemon"]));
    let (kind, reply) = Wire::greeted(&host, &[]).call(json!({ "id": 9, "op": "scratch_run" }));
    assert_eq!((kind, &reply["id"], &reply["code"]), (11, &json!(9), &json!("invalid_project")));
    assert!(host.names().is_empty());
}
