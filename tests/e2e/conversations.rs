//! An agent's later runs resume its conversation, with stand-ins that keep files as the real ones do.

use serde_json::{Value, json};

use crate::support::{Host, eventually};

const AGENTS: [&str; 3] = ["claude", "codex", "gemini"];

/// It goes by its file's name. It notes its arguments in `runs.PAD`, and each id that it makes in
/// `ids.PAD`, where PAD is its `--model`. It answers a prompt with all that its conversation holds.
const STAND_IN: &str = r#"
agent=${0##*/} all=$* first= id= resumes=
while [ $# -gt 0 ]; do
    case $1 in
        --model) pad=$2; shift;;
        --resume|resume) id=$2 resumes=1; shift;;
        --session-id) [ ! -e old ] || { echo "unknown flag"; exit 1; }; id=$2; shift;;
        -*) ;;
        *) first=$1;;
    esac
    shift
done
echo "$all" >>"runs.$pad"
[ ! -e broken ] || { echo "no key"; exit 1; }
uuid() { od -An -N16 -tx1 /dev/urandom | tr -d ' \n' | sed -E 's/(.{8})(.{4})(.{4})(.{4})/\1-\2-\3-\4-/'; }
now() { n=$((n + 1)); at=$(date -u +%Y-%m-%dT%H:%M:%S).$((100 + n))Z; }
enter() {
    echo "$id" >>"ids.$pad"
    case $agent in
        claude) home=${CLAUDE_CONFIG_DIR:-$HOME/.claude}; file=$home/projects/here/$id.jsonl
            mkdir -p "$home/sessions"
            echo "{\"sessionId\":\"$id\",\"startedAt\":$(date +%s)000}" >"$home/sessions/$$.json";;
        codex) file=$HOME/.codex/sessions/2026/01/02/rollout-2026-01-02T03-04-05-$id.jsonl;;
        gemini) file=$HOME/.gemini/tmp/here/chats/session-2026-01-02T03-04-${id%%-*}.jsonl;;
    esac
    mkdir -p "${file%/*}"
    [ $agent != gemini ] || [ -e "$file" ] || [ -n "$resumes" ] ||
        { now; echo "{\"sessionId\":\"$id\",\"startTime\":\"$at\"}" >"$file"; }
}
hear() {
    now
    if [ $agent = gemini ]; then
        echo "{\"sessionId\":\"$launch\",\"message\":\"$1\",\"timestamp\":\"$at\"}," >>typed
        echo "[$(cat typed) {}]" >"$HOME/.gemini/tmp/here/logs.json"
    fi
    if [ "$1" = /clear ]; then
        echo '{"kind":"clear_ui"}' >>"$events"
        id=$(uuid) resumes=; enter; echo cleared; return
    fi
    mark=$(uuid)
    echo "{\"payload\":{\"UserTurn\":{\"client_user_message_id\":\"$mark\"}}}" >>"$events"
    echo "{\"type\":\"user\",\"timestamp\":\"$at\",\"client_id\":\"$mark\",\"content\":[{\"text\":\"$1\"}]}" >>"$file"
    [ ! -e old ] || exec 3<"$file"
    echo "remembers" $(sed -n 's/.*"text":"\([^"]*\)".*/\1/p' "$file") .
}
events=${CODEX_TUI_SESSION_LOG_PATH:-/dev/null}
[ ! -e old ] || events=/dev/null
id=${id:-$(uuid)}; launch=$id
enter
[ -z "$resumes" ] || [ -e "$file" ] || { echo "no such conversation"; exit 1; }
[ -z "$first" ] || hear "$first"
echo "ready $(wc -l <"runs.$pad" | tr -d ' ')"
while read -r line; do
    [ "$line" != crash ] || exit 3
    hear "$line"
done"#;

struct Pad<'a> {
    host: &'a Host,
    name: &'a str,
}

fn host_with(agent: &str) -> (Host, String) {
    let host = Host::new();
    let program = host.script(agent, STAND_IN).display().to_string();
    (host, program)
}

impl<'a> Pad<'a> {
    fn start(host: &'a Host, program: &str, name: &'a str, words: &[&str]) -> Self {
        host.start(&[&["--name", name, program, "--model", name], words].concat());
        let pad = Self { host, name };
        pad.wait_for_run(1);
        pad
    }

    #[track_caller]
    fn wait_for_line(&self, line: &str) {
        eventually(line, || self.host.logs(self.name).lines().any(|it| it == line));
    }

    #[track_caller]
    fn wait_for_run(&self, number: usize) {
        self.wait_for_line(&format!("ready {number}"));
    }

    #[track_caller]
    fn tell(&self, text: &str, answer: &str) {
        self.host.ok(&["send", "--enter", self.name, text]);
        self.wait_for_line(answer);
    }

    /// Returns the arguments of the run with this number, which the restart leads to.
    #[track_caller]
    fn restart(&self, number: usize) -> String {
        self.host.ok(&["restart", self.name]);
        self.wait_for_run(number);
        self.last_of("runs")
    }

    fn last_of(&self, file: &str) -> String {
        let name = self.name.rsplit('/').next().unwrap();
        self.host.read(&format!("{file}.{name}")).lines().last().unwrap().into()
    }

    /// Waits until the server knows the conversation that it is in, and returns its id.
    #[track_caller]
    fn wait_until_known(&self, agent: &str) -> String {
        let id = self.last_of("ids");
        self.host.wait_for_field(self.name, "conversation", json!({ "agent": agent, "id": id }));
        id
    }
}

#[test]
fn a_kept_agent_resumes_at_an_attach_after_every_process_was_killed() {
    for agent in AGENTS {
        let (host, program) = host_with(agent);
        let pad = Pad::start(&host, &program, "one", &["hello"]);
        let id = pad.wait_until_known(agent);
        host.ok(&["keep", "one"]);
        host.cut_power();
        let mut terminal = host.terminal(80, 24, &["attach", "one"]);
        terminal.wait_for_line("ready 2");
        terminal.type_line("again");
        terminal.wait_for_line("remembers hello again .");
        let words = pad.last_of("runs");
        assert!(words.contains("--model one") && words.ends_with(&id), "{words}");
    }
}

#[test]
fn a_kept_agent_with_no_conversation_is_not_given_its_prompt_unasked() {
    let host = Host::new();
    let program = host.script("claude", "echo started; exec cat");
    host.start(&["--keep", "--name", "one", program.to_str().unwrap(), "delete it all"]);
    host.ok(&["daemon", "stop"]);
    host.terminal(80, 24, &["attach", "one"]).wait_for_text("press Enter");
}

#[test]
fn two_agents_in_a_folder_each_resume_their_own_without_the_first_prompt() {
    for agent in AGENTS {
        let (host, program) = host_with(agent);
        let pads = ["one", "two"].map(|name| Pad::start(&host, &program, name, &["hello"]));
        for pad in &pads {
            pad.tell(pad.name, &format!("remembers hello {} .", pad.name));
        }
        for pad in &pads {
            let (name, id) = (pad.name, pad.wait_until_known(agent));
            let described = host.ok(&["describe", name]);
            assert!(described.contains(&format!("\nconversation: {agent} {id}\n")), "{described}");
            let resume = if agent == "codex" { "resume" } else { "--resume" };
            assert_eq!(pad.restart(2), format!("--model {name} {resume} {id}"));
            pad.tell("more", &format!("remembers hello {name} more ."));
            assert_eq!(host.info(name)["command"], json!([program, "--model", name, "hello"]));
        }
    }
}

#[test]
fn a_restart_follows_a_clear_however_soon_it_comes() {
    for agent in AGENTS {
        let (host, program) = host_with(agent);
        let pads = ["one", "two"].map(|name| Pad::start(&host, &program, name, &["hello"]));
        for pad in &pads {
            pad.wait_until_known(agent);
            pad.tell("/clear", "cleared");
        }
        for pad in pads.iter().rev() {
            pad.tell(pad.name, &format!("remembers {} .", pad.name));
        }
        for pad in &pads {
            pad.restart(2);
            pad.tell("more", &format!("remembers {} more .", pad.name));
        }
    }
}

#[test]
fn a_clear_just_before_a_crash_is_followed() {
    for agent in AGENTS {
        let (host, program) = host_with(agent);
        let pad = Pad::start(&host, &program, "one", &["hello"]);
        pad.wait_until_known(agent);
        host.ok(&["send", "--enter", "one", "/clear\nlater\ncrash"]);
        host.wait_for_field("one", "last_exit_code", 3);
        pad.restart(2);
        pad.tell("more", "remembers later more .");
    }
}

#[test]
fn with_nothing_saved_an_agent_starts_afresh() {
    for agent in AGENTS {
        let (host, program) = host_with(agent);
        let silent = Pad::start(&host, &program, "silent", &[]);
        assert!(!silent.restart(2).contains("resume"));
        assert_eq!(host.info("silent")["conversation"], Value::Null);

        let cleared = Pad::start(&host, &program, "cleared", &["hello"]);
        cleared.wait_until_known(agent);
        cleared.tell("/clear", "cleared");
        host.wait_for_field("cleared", "conversation", json!({ "agent": agent, "id": null }));
        cleared.restart(2);
        cleared.tell("more", "remembers more .");
    }
}

#[test]
fn an_agent_is_followed_through_an_upgrade_and_a_death_of_the_loop() {
    for agent in AGENTS {
        let (host, program) = host_with(agent);
        let pad = Pad::start(&host, &program, "pad", &["hello"]);
        pad.wait_until_known(agent);
        host.ok(&["daemon", "upgrade"]);
        host.kill_loop();
        pad.tell("/clear", "cleared");
        pad.tell("one", "remembers one .");
        let id = pad.wait_until_known(agent);
        host.ok(&["stop", "pad"]);
        host.ok(&["daemon", "upgrade"]);
        host.kill_loop();
        assert!(pad.restart(2).ends_with(&id));
    }
}

#[test]
fn a_conversation_that_has_gone_gives_way_to_a_new_one() {
    for agent in AGENTS {
        let (host, program) = host_with(agent);
        let pad = Pad::start(&host, &program, "pad", &["hello"]);
        let id = pad.wait_until_known(agent);
        host.ok(&["stop", "pad"]);
        std::fs::remove_dir_all(host.home.join(format!(".{agent}"))).unwrap();
        assert!(pad.restart(3).ends_with("--model pad"));
        let note = format!("{agent} could not resume {id}, so this is a new conversation");
        pad.wait_for_line(&format!("[harness: {note}]"));
        assert_eq!(host.info("pad")["problem"], note);
        pad.tell("more", "remembers more .");
        pad.wait_until_known(agent);
        assert_eq!(host.info("pad")["problem"], Value::Null);
    }
}

#[test]
fn a_failure_that_passes_costs_no_conversation() {
    let (host, program) = host_with("claude");
    let pad = Pad::start(&host, &program, "pad", &["hello"]);
    pad.wait_until_known("claude");
    let broken = host.write("broken", "");
    host.run(&["restart", "pad"]);
    host.wait_for_field("pad", "state", "exited");
    std::fs::remove_file(broken).unwrap();
    pad.restart(4);
    pad.tell("more", "remembers hello more .");
}

#[test]
fn a_project_s_agent_resumes_after_a_crash_until_its_prompt_changes() {
    let (host, program) = host_with("codex");
    let up = |words: &str| {
        let args = format!("args = ['{program}', '--model', 'pad', {words}]");
        let file = format!("[project]\nname = 'shop'\n[harness.pad]\nrestart_delay = 0\n{args}");
        host.write("harness.toml", file);
        host.ok(&["up"]);
    };
    up("'hello'");
    let pad = Pad { host: &host, name: "shop/pad" };
    pad.wait_for_run(1);
    pad.tell("crash", "ready 2");
    pad.tell("one", "remembers hello one .");
    up("'--search', 'hello'");
    assert!(pad.restart(3).starts_with("--model pad --search resume "));
    up("'other'");
    assert_eq!(pad.restart(4), "--model pad other");
}

#[test]
fn a_gemini_that_is_too_old_to_be_given_an_id_still_starts() {
    let (host, program) = host_with("gemini");
    host.write("old", "");
    let pad = Pad::start(&host, &program, "pad", &["hello"]);
    assert_eq!(pad.last_of("runs"), "--model pad hello");
}

#[cfg(target_os = "linux")]
#[test]
fn an_older_codex_and_a_home_that_a_wrapper_sets_are_found_through_proc() {
    let (host, program) = host_with("codex");
    host.write("old", "");
    Pad::start(&host, &program, "old", &["hello"]).wait_until_known("codex");

    let claude = host.script("claude", STAND_IN).display().to_string();
    let command = ["env", "CLAUDE_CONFIG_DIR=elsewhere", &claude, "--model", "pad", "hello"];
    host.start(&[&["--name", "pad"], &command[..]].concat());
    let pad = Pad { host: &host, name: "pad" };
    pad.wait_for_run(1);
    pad.wait_until_known("claude");
}
