//! `harness skills install`, and the commands that the skills give.

use serde_json::Value;

use crate::support::Host;

const SCRATCHPAD: &str = ".claude/skills/scratchpad/SKILL.md";

fn installed() -> Host {
    let host = Host::new();
    host.write(".git", "");
    host.shell("mkdir sub && cd sub && harness skills install").assert_ok();
    host
}

/// Runs each shell block of a skill, and returns what each printed.
fn follow(host: &Host, skill: &str) -> Vec<String> {
    let instructions = host.read(&format!(".agents/skills/{skill}/SKILL.md"));
    let run = |block: &str| {
        let lines: Vec<&str> = block.split("```").next().unwrap().lines().map(str::trim).collect();
        host.shell(&format!("set -e; PATH=$HOME:$PATH\n{}", lines.join("\n"))).assert_ok()
    };
    instructions.split("```sh\n").skip(1).map(run).collect()
}

#[test]
fn each_skill_is_marked_explicit_only_for_every_agent() {
    let host = installed();
    for folder in [".claude/skills", ".agents/skills"] {
        for skill in ["scratchpad", "supervise", "test-harness"] {
            let instructions = host.read(&format!("{folder}/{skill}/SKILL.md"));
            let front = instructions.strip_prefix("---\n").unwrap().split("---\n").next().unwrap();
            assert!(front.starts_with(&format!("name: {skill}\ndescription: ")), "{front}");
            assert!(front.ends_with("user-invocable: true\ndisable-model-invocation: true\n"));
            let policy = host.read(&format!("{folder}/{skill}/agents/openai.yaml"));
            assert!(policy.starts_with("policy:\n  allow_implicit_invocation: false\n"));
        }
    }
}

#[test]
fn the_user_flag_installs_in_the_home_folder() {
    let host = Host::new();
    host.write("project/.git", "");
    host.shell("cd project && harness skills install --user").assert_ok();
    assert!(host.home.join(SCRATCHPAD).exists() && !host.home.join("project/.claude").exists());
}

#[test]
fn an_edited_skill_is_kept_unless_forced() {
    let host = installed();
    let original = host.read(SCRATCHPAD);
    for edited in [original.replace("Do not", "Never"), original.clone() + "More.\n"] {
        host.write(SCRATCHPAD, &edited);
        let files = host.json(&["skills", "install"]);
        assert_eq!([&files[0]["status"], &files[1]["status"]], ["kept", "unchanged"]);
        assert_eq!(host.read(SCRATCHPAD), edited);
        host.ok(&["skills", "install", "--force"]);
        assert_eq!(host.read(SCRATCHPAD), original);
    }
}

#[test]
fn other_text_that_harness_wrote_is_replaced_unless_its_format_is_newer() {
    let host = installed();
    let original = host.read(SCRATCHPAD);
    host.write(SCRATCHPAD, host.read(".claude/skills/test-harness/SKILL.md"));
    host.ok(&["skills", "install"]);
    assert_eq!(host.read(SCRATCHPAD), original);

    let newer = original.replace("skill format 1", "skill format 2");
    host.write(SCRATCHPAD, &newer);
    assert_eq!(host.error_code(&["skills", "install", "--force"]), "version_mismatch");
    assert_eq!(host.read(SCRATCHPAD), newer);
}

#[test]
fn the_scratchpad_skill_s_commands_work() {
    let host = installed();
    host.write("runs.log", "PASS\nFAIL\nPASS\n");
    let [computed, prompt, ungrounded] = &follow(&host, "scratchpad")[..] else { panic!() };
    assert_eq!((&**computed, &**ungrounded), ("2\n", ""));
    assert!(prompt.contains("```\n2\n```"), "{prompt}");
}

#[test]
fn the_test_harness_skill_s_commands_work() {
    let host = installed();
    host.write("pytest.ini", "");
    host.script(".venv/bin/pytest", "echo \"$*\"; echo 3 passed in 0.10s");
    let [fast, full, last] = &follow(&host, "test-harness")[..] else { panic!() };
    let report: Value = serde_json::from_str(fast).unwrap();
    assert_eq!(report["passed"], 3);
    assert!(host.read(report["output_path"].as_str().unwrap()).starts_with("-m not slow\n"));
    assert!(host.read(".harness/test-results/latest.txt").starts_with("-k login\n"));
    assert_eq!(full, last);
}

#[test]
fn the_supervise_skill_s_commands_work() {
    let host = installed();
    host.agent_program("claude");
    let printed = follow(&host, "supervise");
    assert!(printed[0].ends_with("listening on 8000\n") && printed[1].ends_with("42 in /\n"));
    assert_eq!(host.read("heard"), "Summarize README.md\n");
    assert!(printed[2].contains("\ndone\n") && host.names().is_empty());
}
