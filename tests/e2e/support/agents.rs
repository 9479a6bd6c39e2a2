//! Stand-ins for programs that tell of their activity.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::{Host, Task};

/// A turn goes by the prompt's first word. Each line that it reads is kept in `heard`. With
/// `titles`, it signals as Gemini CLI does; otherwise it asks first, as Claude Code does.
const AGENT: &str = r#"
if [ "$1" = titles ]; then
    say() {
        case $1 in
            working) printf '\033]0;✦  Working…\a';;
            blocked*) printf '\033]0;✋  Action Required\a';;
            error*) printf '✕ [API Error: no]\n\033]0;◇  Ready\a';;
            *) printf '✦ ok\n\033]0;◇  Ready\a';;
        esac
    }
else
    stty raw -echo; printf '\033]7501;?\033\\'; head -c 10 >/dev/null; stty -raw echo
    say() { printf '\033]7501;state=%s:app=agent\033\\' "$1"; }
fi
hear() { read -r line || exit; echo "$line" >>heard; }
say idle
while hear; do
    [ "$line" != deaf ] || hear
    say working
    case $line in
        slow) read -r _ <thought; say done;;
        touch) say blocked:kind=permission:msg=YXBwcm92ZSBCYXNo; hear; say working; say done;;
        fail) say error:msg=cmVmdXNlZA==;;
        quit) exit 4;;
        *) say done;;
    esac
done"#;

/// An OSC 7501 report, for `printf`. `fields` starts with the state.
pub fn report(fields: &str, message: &str) -> String {
    format!(r"\033]7501;state={fields}:msg={}\a", BASE64_STANDARD.encode(message))
}

impl Host {
    /// Writes the stand-in agent as a program of this name, and returns its path.
    pub fn agent_program(&self, name: &str) -> String {
        self.script(name, AGENT).display().to_string()
    }

    /// Starts a program that prints whatever `say` gives it, so that it needs no input.
    pub fn puppet(&self, flags: &[&str], label: &str) -> String {
        self.gate(label);
        let script = format!(r#"exec 3<>{label}; while read -r it <&3; do printf "$it"; done"#);
        self.start(&[flags, &["--name", label, "sh", "-c", &script]].concat())
    }

    #[track_caller]
    pub fn say(&self, label: &str, format: &str) {
        let (path, line) = (self.home.join(label), format!("{format}\n"));
        Task::start(|| std::fs::write(path, line)).finish("the puppet to listen").unwrap();
    }

    #[track_caller]
    pub fn wait_for_activity(&self, name: &str, state: &str, source: &str) {
        super::eventually(&format!("{name} to be {state} by {source}"), || {
            let info = self.info(name);
            info["activity"] == state && info["activity_source"] == source
        });
    }
}
