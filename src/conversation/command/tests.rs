use super::*;

const ID: &str = "0a1b2c3d-0000-4000-8000-123456789abc";

fn words(line: &str) -> Vec<Bytes> {
    shlex::split(&line.replace("ID", ID)).unwrap().iter().map(Bytes::of).collect()
}

fn parse(line: &str) -> Command {
    Command::parse(&words(line)).unwrap_or_else(|| panic!("{line} is no agent"))
}

#[test]
fn a_resumed_run_keeps_its_flags_and_loses_its_prompt() {
    for (first, later) in [
        ("claude", "claude --resume ID"),
        ("claude --model opus 'fix it' --verbose", "claude --model opus --verbose --resume ID"),
        ("claude --verbose go", "claude --verbose --resume ID"),
        ("claude --add-dir a b --model=x go", "claude --add-dir a b --model=x --resume ID"),
        ("claude --add-dir a -- -p", "claude --add-dir a --resume ID"),
        ("claude --system-prompt '-p is bad' go", "claude --system-prompt '-p is bad' --resume ID"),
        ("claude -c go", "claude --resume ID"),
        ("claude -cd api", "claude -d api --resume ID"),
        ("claude -r old --fork-session --session-id=x go", "claude --resume ID"),
        ("claude --resume --tools ''", "claude --tools '' --resume ID"),
        ("claude -w", "claude --resume ID"),
        ("claude -w fix go", "claude -w fix --resume ID"),
        ("claude --newer 3 --other 'fix it'", "claude --newer 3 --other --resume ID"),
        ("claude --model mcp 'mcp is down'", "claude --model mcp --resume ID"),
        ("codex -p work -c a=1 -mfast go", "codex -p work -c a=1 -mfast resume ID"),
        ("codex -i a.png b.png --search go", "codex --search resume ID"),
        ("codex --oss resume --last -s read-only", "codex --oss -s read-only resume ID"),
        ("codex fork old review", "codex resume ID"),
        ("gemini -yi 'fix it' -e a go", "gemini -y -e a --resume ID"),
        ("gemini --sandbox false fix it", "gemini --sandbox false --resume ID"),
        ("gemini -s=false -r latest", "gemini -s=false --resume ID"),
        ("/opt/bin/claude go", "/opt/bin/claude --resume ID"),
        ("env A=b codex go", "env A=b codex resume ID"),
        ("npx -y @openai/codex@latest go", "npx -y @openai/codex@latest resume ID"),
        ("pnpm dlx @google/gemini-cli go", "pnpm dlx @google/gemini-cli --resume ID"),
        (
            "node --no-warnings /lib/@anthropic-ai/claude-code/cli.js go",
            "node --no-warnings /lib/@anthropic-ai/claude-code/cli.js --resume ID",
        ),
    ] {
        let again = parse(first).again(Some(ID));
        assert_eq!(again.argv(), words(later), "{first}");
        assert_eq!(again.again(Some(ID)).argv(), words(later), "{later}");
    }
}

#[test]
fn without_a_usable_id_a_later_run_starts_a_new_conversation() {
    for id in [None, Some("--dangerously-skip-permissions"), Some("")] {
        assert_eq!(parse("claude -c -w --bare go").again(id).argv(), words("claude -w --bare"));
    }
}

#[test]
fn other_programs_and_other_uses_are_no_agents() {
    for line in [
        "",
        "env",
        "npx -y",
        "vim claude",
        "claudette",
        "sh -c claude",
        "node cli.js",
        "npx @openai/codex-tools",
        "claude -p hello",
        "claude -cp hello",
        "claude --model x mcp serve",
        "codex exec hello",
        "codex -m x e resume ID",
        "codex --remote=ws://far",
        "gemini --prompt=hello",
        "gemini extensions list",
    ] {
        assert!(!is_agent(&words(line)), "{line}");
    }
}

#[test]
fn only_a_gemini_that_starts_a_new_conversation_is_given_an_id() {
    for (line, run, id) in [
        ("npx gemini -- go", "npx gemini --session-id new -- go", Some("new")),
        ("gemini --resume=ID", "gemini --resume=ID", Some(ID)),
        ("gemini --session-id ID", "gemini --session-id ID", Some(ID)),
        ("gemini -r latest", "gemini -r latest", None),
        ("codex go", "codex go", Some("new")),
    ] {
        assert_eq!(parse(line).traced("new".into()), (words(run), id.map(String::from)));
    }
}

#[test]
fn another_prompt_is_another_task_and_another_flag_is_not() {
    let first = parse("gemini -m a -i one");
    assert!(first.has_same_task(&parse("gemini -m b -i one")));
    assert!(!first.has_same_task(&parse("gemini -m a -i two")));
}

#[test]
fn words_that_are_not_utf8_are_kept() {
    let argv = [&b"claude"[..], b"--add-dir", b"\xff", b"-\xfe\xfd"].map(|it| Bytes(it.into()));
    assert_eq!(Command::parse(&argv).unwrap().again(None).argv(), argv);
}
