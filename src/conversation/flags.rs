//! What each agent's flags take, and which of them a resumed run must not get. From the `--help` of
//! Claude Code 2.1, Codex 0.177 and Gemini CLI 0.72. Each list is of words with spaces between.

use super::agent::Agent;
use crate::text::has_word;

#[derive(Clone, Copy, PartialEq)]
pub enum Takes {
    Nothing,
    One,
    /// The next word, unless that is a flag.
    Optional,
    /// Every word up to the next flag.
    Many,
    /// It is newer than these lists, or hidden.
    Unknown,
}

pub struct Flags {
    nothing: &'static str,
    one: &'static str,
    optional: &'static str,
    many: &'static str,
    /// They choose the conversation.
    pub choosing: &'static str,
    /// They are part of the first prompt.
    pub prompting: &'static str,
    /// With one of these, no conversation is held on this terminal.
    pub other_uses: &'static str,
    /// The same, as the first word that is no flag.
    pub other_commands: &'static str,
}

impl Flags {
    pub fn of(agent: Agent) -> &'static Self {
        match agent {
            Agent::Claude => &CLAUDE,
            Agent::Codex => &CODEX,
            Agent::Gemini => &GEMINI,
        }
    }

    pub fn takes(&self, flag: &str) -> Takes {
        let lists = [
            (self.nothing, Takes::Nothing),
            (self.one, Takes::One),
            (self.optional, Takes::Optional),
            (self.many, Takes::Many),
        ];
        lists.into_iter().find(|(list, _)| has_word(list, flag)).map_or(Takes::Unknown, |it| it.1)
    }
}

const CLAUDE: Flags = Flags {
    nothing: "--allow-dangerously-skip-permissions --ax-screen-reader --bare --brief --chrome
        -c --continue --dangerously-skip-permissions --disable-slash-commands
        --exclude-dynamic-system-prompt-sections --fork-session --ide --no-chrome --restricted
        --safe-mode --strict-mcp-config --verbose",
    one: "--agent --agents --append-system-prompt --append-system-prompt-file --autocompact
        --debug-file --effort --fallback-model --model -n --name --permission-mode --plugin-dir
        --plugin-url --remote-control-session-name-prefix --session-id --setting-sources --settings
        --system-prompt --system-prompt-file --system-prompt-snapshot",
    optional: "-d --debug --from-pr --prompt-suggestions --remote-control -r --resume --teleport
        -w --worktree",
    many: "--add-dir --allowedTools --allowed-tools --betas --disallowedTools --disallowed-tools
        --file --mcp-config --tools",
    choosing: "-c --continue --fork-session --from-pr -r --resume --session-id --teleport",
    prompting: "",
    other_uses: "--bg --background --cloud --desktop --environment -h --help -p --print --tmux
        -v --version",
    other_commands: "accept-program agents attach auth auto-mode doctor gateway import install kill
        logs mcp plugin plugins purge respawn rm setup-token stop ultrareview update upgrade",
};

const CODEX: Flags = Flags {
    nothing: "--all --approve-for-me --dangerously-bypass-approvals-and-sandbox
        --dangerously-bypass-hook-trust --full-auto --include-non-interactive --last --no-alt-screen
        --no-daemon --oss --search --strict-config --worktree --yolo",
    one: "--add-dir -a --ask-for-approval -C --cd -c --config --disable --enable --local-provider
        -m --model -p --profile -s --sandbox",
    optional: "",
    many: "-i --image",
    choosing: "--all --include-non-interactive --last",
    prompting: "-i --image",
    other_uses: "--cloud -h --help --remote -V --version",
    other_commands: "a agents app-server apply archive cloud completion debug delete doctor e exec
        exec-server features help login logout mcp mcp-server migrate-nfs-db migrate-rollouts plugin
        queue remote-control review sandbox unarchive update",
};

/// Its lists take one word each time that they are given.
const GEMINI: Flags = Flags {
    nothing: "--accept-raw-output-risk -d --debug --raw-output -s --sandbox --screen-reader
        --skip-trust -y --yolo",
    one: "--admin-policy --allowed-mcp-server-names --allowed-tools --approval-mode -e --extensions
        --include-directories -i --prompt-interactive -m --model -o --output-format --policy
        --session-file --session-id",
    optional: "-r --resume -w --worktree",
    many: "",
    choosing: "-r --resume --session-file --session-id",
    prompting: "-i --prompt-interactive",
    other_uses: "--acp --delete-session --experimental-acp -h --help -l --list-extensions
        --list-models --list-sessions -p --prompt -v --version",
    other_commands: "extension extensions gemma hook hooks mcp models skill skills",
};
