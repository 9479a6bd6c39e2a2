//! `completions`. Each shell's script is a few lines that ask this binary, which reads the table of
//! verbs, so an installed script never falls behind.

use serde_json::json;

use super::suggestions;
use crate::cmdline::{Args, Flag, MANY, Takes, Verb, output};
use crate::error::{Error, Result};

pub const COMPLETIONS: Verb =
    Verb::new("completions", "Print the completion script for bash, zsh or fish", completions)
        .operands("SHELL", Takes::Between(1, MANY))
        .details(
            "  bash, in ~/.bashrc:                eval \"$(harness completions bash)\"\n  \
             zsh, in ~/.zshrc after compinit:   eval \"$(harness completions zsh)\"\n  \
             fish, in config.fish:              harness completions fish | source",
        )
        .flags(&[Flag::switch("line", "For the scripts: complete the last of the words after --")]);

/// bash splits words at `@`, `:` and `=` too, so the script joins the pieces that no blank parts. A
/// reply replaces only the end of such a word, which is `$2`, and must leave out what leads to that.
const BASH: &str = r#"_harness() {
    local kind word lead blanks line=${COMP_LINE:0:COMP_POINT} last=0 words=()
    for word in "${COMP_WORDS[@]:0:COMP_CWORD+1}"; do
        blanks=${line%%[![:space:]]*}
        [[ $blanks && ${words[0]-} ]] && last=$((last + 1))
        words[last]+=${line:${#blanks}:${#word}}
        line=${line:${#blanks}+${#word}}
    done
    lead=${words[last]%"$2"}
    COMPREPLY=()
    {
        read -r kind
        while IFS=$'\t' read -r word _; do
            printf -v word %q "${word#"$lead"}"
            COMPREPLY+=("$word")
        done
    } <<<"$(command harness completions --line -- "${words[@]:1}" 2>/dev/null)"
    case $kind in
    words) compopt +o default 2>/dev/null ;;
    commands)
        while IFS= read -r word; do COMPREPLY+=("$word"); done < <(compgen -c -- "$2")
        ;;
    esac
    return 0
}
complete -o default -F _harness harness
"#;

const ZSH: &str = r#"#compdef harness
_harness() {
    local -a lines offers
    local line
    lines=("${(@f)$(command harness completions --line -- "${(@Q)words[2,CURRENT]}" 2>/dev/null)}")
    case $lines[1] in
    commands) _alternative 'commands:command:_command_names -e' 'files:file:_files' ;;
    files) compset -P '--*='; _files ;;
    *)
        for line in "${(@)lines[2,-1]}"; do
            offers+=("${${${line%%$'\t'*}//\\/\\\\}//:/\\:}:${line#*$'\t'}")
        done
        _describe harness offers
        ;;
    esac
}
if [[ $funcstack[1] == _harness ]]; then _harness "$@"; else compdef _harness harness; fi
"#;

const FISH: &str = r#"function __harness_complete
    set -l before (commandline -opc)
    set -l current (commandline -ct)
    set -l lines (command harness completions --line -- $before[2..] "$current" 2>/dev/null)
    switch "$lines[1]"
        case commands
            complete -C "$current"
        case files
            complete -C "__harness_takes_files $current"
        case words
            string join \n -- $lines[2..]
    end
end
complete -c harness -f -a '(__harness_complete)'
"#;

const SCRIPTS: [(&str, &str); 3] = [("bash", BASH), ("zsh", ZSH), ("fish", FISH)];

fn completions(args: &Args) -> Result<u8> {
    let words = args.words();
    if args.has("line") {
        return output::print(suggestions::complete(
            args.verbs,
            &SCRIPTS.map(|(shell, _)| shell),
            &words,
        ))
        .map(|()| 0);
    }
    let Some((shell, script)) = SCRIPTS.iter().find(|(shell, _)| words == [*shell]) else {
        let message = format!("there are no completions for '{}'", words.join(" "));
        return Err(Error::usage(message).next("give bash, zsh or fish"));
    };
    if args.json() {
        output::json(&json!({ "shell": shell, "script": script }))?;
    } else {
        output::print(script)?;
    }
    Ok(0)
}
