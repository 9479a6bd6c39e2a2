//! The names of screen's commands, sorted by what becomes of them here.

use crate::error::{Code, Error};
use crate::text;

/// They tune screen's own emulator, its messages or its start, or ask for what is always so.
const WITHOUT_MEANING: &str = "allpartial altscreen autonuke bce blankerprg breaktype c1 charset \
    cjkwidth compacthist crlf debug defautonuke defbce defbreaktype defc1 defcharset defflow \
    defgr deflogin defmode defmousetrack defnonblock defobuflimit defslowpaste defutf8 defwrap \
    defwritelock fit flow focusminsize gr height ignorecase login logtstamp mapdefault mapnotnext \
    maptimeout maxwin mousetrack msgminwait nethack nonblock obuflimit partial pastefont \
    pow_detach_msg printcmd setsid sleep slowpaste startup_message termcap termcapinfo terminfo \
    truecolor utf8 vbell vbell_msg vbellwait verbose width wrap zmodem zombie_timeout";

const FOR_OTHER_USERS: &str =
    "acladd aclchg acldel aclgrp aclumask addacl chacl multiuser password su umask writelock";

/// Those that are offered, in some of their forms at least, and those that are not.
const OTHERS: &str = "activity at attrcolor autodetach backtick bell bell_msg bind bindkey \
    blanker break bufferfile bumpleft bumpright caption chdir clear collapse colon command \
    console copy defdynamictitle defencoding defescape defhstatus defkanji deflog defmonitor \
    defscrollback defshell defsilence defzombie detach digraph dinfo displays dumptermcap \
    dynamictitle echo encoding escape eval exec focus group hardcopy hardcopy_append hardcopydir \
    hardstatus help history hstatus idle info kanji kill lastmsg layout license lockscreen log \
    logfile markkeys meta monitor msgwait next number only other paste pow_break pow_detach prev \
    process quit readbuf readreg redisplay register remove removebuf rendition reset resize \
    screen scrollback select sessionname setenv shell shelltitle silence silencewait sorendition \
    sort source split stuff suspend term time title unbindall unsetenv version wall windowlist \
    windows writebuf xoff xon zombie";

pub fn has_no_meaning(name: &str) -> bool {
    text::has_word(WITHOUT_MEANING, name)
}

pub fn is_command(name: &str) -> bool {
    [OTHERS, WITHOUT_MEANING, FOR_OTHER_USERS].iter().any(|names| text::has_word(names, name))
}

pub fn not_offered(what: &str, instead: &str) -> Error {
    Error::new(Code::BadRequest, format!("screen's `{what}` is not offered")).next(instead)
}

/// Why a line that starts with this name cannot be carried out.
pub fn refusal(name: &str, line: &str) -> Error {
    if text::has_word(FOR_OTHER_USERS, name) {
        return not_offered(line, "sessions are not shared between users");
    }
    let see = "`man harness-screen` lists the commands and their forms";
    if is_command(name) {
        return not_offered(line, see);
    }
    let name = text::cut(name, 40);
    let names: Vec<&str> = [OTHERS, WITHOUT_MEANING].iter().flat_map(|it| it.split(' ')).collect();
    let error = Error::new(Code::BadRequest, format!("screen has no command '{name}'"));
    match text::nearest(&name, &names) {
        _ if name.contains('\u{a0}') => {
            error.next("it has a no-break space; put a plain one there")
        }
        Some((near, ..=2)) => error.next(format!("did you mean `{near}`?")),
        _ => error.next(see),
    }
}
