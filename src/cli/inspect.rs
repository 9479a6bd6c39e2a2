//! `list` and `describe`.

use super::all_hosts::{self, ALL_HOSTS};
use super::table;
use crate::client::{Client, Wants};
use crate::cmdline::{Args, Context, Flag, Takes, Verb, look_at, output};
use crate::config::bytes::Bytes;
use crate::config::paths;
use crate::config::state::{self, State};
use crate::error::Result;
use crate::protocol::activity::Activity;
use crate::protocol::reply::{Described, Viewer};
use crate::protocol::request::Describe;
use crate::protocol::{Info, Provenance};
use crate::text;

pub const LIST: Verb = Verb::new("list", "Show every harness, by session", list)
    .aliases(&["ls"])
    .details("With no server running, it shows what is stored, and starts nothing.")
    .flags(&[
        Flag::switch("stored", "Show that under --json too"),
        ALL_HOSTS,
        Flag::valued("timeout", "TIME", "How long those have to answer; 10s by default"),
    ]);

pub const DESCRIBE: Verb = Verb::new("describe", "Show all about one harness", describe)
    .operands("NAME", Takes::Between(1, 1));

fn list(args: &Args) -> Result<u8> {
    if args.has("all-hosts") {
        return all_hosts::list(args);
    } else if args.has("timeout") {
        return Err(args.misuse("--timeout goes only with --all-hosts"));
    }
    let context = Context::new(args)?;
    let client = match !args.json() || args.has("stored") {
        true => context.connect_to_look()?,
        false => context.try_connect(Wants::Control)?,
    };
    let hint = "nothing is registered; start a program with `harness run PROGRAM`";
    show_list(args, client, |_| true, hint)
}

/// Prints some of the harnesses, or with none, a hint.
pub fn show_list(
    args: &Args,
    mut client: Option<Client>,
    wanted: impl Fn(&Info) -> bool,
    hint: &str,
) -> Result<u8> {
    let mut infos = client.as_mut().map_or(Ok(Vec::new()), Client::list)?;
    infos.retain(wanted);
    let has_server = client.is_some_and(|client| !client.is_stored);
    let has_kept = infos.iter().any(|info| info.provenance == Provenance::Kept);
    match (args.json(), infos.is_empty()) {
        (true, _) => output::json(&infos)?,
        (false, false) => table::print(infos)?,
        (false, true) if has_server => output::note(hint),
        (false, true) => {}
    }
    if !has_server {
        output::note(&no_server_hint(has_kept));
    }
    Ok(0)
}

fn no_server_hint(has_kept: bool) -> String {
    let stored =
        paths::state_folder().and_then(|folder| State::read(&folder.join(state::FILE_NAME)).ok());
    let projects: Vec<String> =
        stored.unwrap_or_default().projects.into_iter().map(|project| project.name).collect();
    let verbs = match (has_kept, projects.is_empty()) {
        (true, _) => "`harness attach NAME`",
        (false, true) => "`harness run PROGRAM`",
        (false, false) => "`harness up` or `harness run`",
    };
    let hint = format!("no server is running; {verbs} starts one");
    match projects.join(", ") {
        none if none.is_empty() => hint,
        names => format!("{hint}, and with it these projects: {names}"),
    }
}

fn describe(args: &Args) -> Result<u8> {
    let (mut client, name) = look_at(&Context::new(args)?, &args.words()[0])?;
    let answer = client.call_with_json(&Describe { name })?;
    if args.json() {
        return output::json(&answer.json).map(|()| 0);
    }
    let Described { info, attached, activity_reason } = answer.reply;
    let Activity { state, kind, source, seconds, message } = info.activity.clone();
    let activity = state.zip(seconds).map(|(state, seconds)| {
        let kind = kind.map(|kind| format!(" ({})", kind.name())).unwrap_or_default();
        format!("{}{kind} for {}", state.name(), text::age(seconds))
    });
    let signal = source.zip(activity_reason).map(|(it, reason)| format!("{}: {reason}", it.name()));
    let started = info
        .started_at
        .as_ref()
        .zip(info.age_s)
        .map(|(at, age)| format!("{at} ({} ago)", text::age(age)));
    let conversation = info.conversation.as_ref().map(|it| {
        format!("{} {}", it.agent, it.id.as_deref().unwrap_or("(a new one, with no prompt yet)"))
    });
    let has_session = !info.session.is_empty();
    let session = match &info.session_label {
        Some(label) => format!("{} ({label})", info.session),
        None => info.session.clone(),
    };
    let mut lines = vec![
        ("name", Some(info.name.clone())),
        ("label", info.label.clone()),
        ("session", has_session.then_some(session)),
        ("window", has_session.then(|| info.window.to_string())),
        ("state", Some(info.status().to_string())),
        ("activity", activity),
        ("decided by", signal),
        ("message", message),
        ("problem", info.problem.clone()),
        ("depends on", (!info.depends_on.is_empty()).then(|| info.depends_on.join(", "))),
        (
            "ready",
            info.ready_when.as_ref().map(|awaited| match info.ready {
                Some(true) => "yes".into(),
                _ => format!("no; that needs {awaited}"),
            }),
        ),
        ("description", info.description.clone()),
        ("provenance", Some(info.provenance.to_string())),
        ("project", info.project.clone()),
        ("kind", Some(info.kind.clone())),
        ("command", Some(info.command_line())),
        ("conversation", conversation),
        ("foreground", info.foreground.clone()),
        ("workdir", Some(info.workdir.text().into())),
        ("cwd", info.cwd.as_ref().map(|cwd| cwd.text().into())),
        ("scratch dir", Some(info.scratch_dir.text().into())),
        ("pid", info.pid.map(|pid| pid.to_string())),
        ("started", started),
        ("idle", Some(text::age(info.idle_s))),
        ("last exit", info.last_exit_code.map(|code| code.to_string())),
        ("restart", Some(format!("{} ({} so far)", info.restart, info.restart_count))),
        ("enabled", if info.enabled { None } else { Some("no".into()) }),
        ("size", Some(format!("{}x{}", info.cols, info.rows))),
        ("title", info.title.clone()),
    ];
    lines.extend(attached.iter().map(|viewer| ("viewer", Some(viewer_line(viewer)))));
    output::fields(&lines)?;
    Ok(0)
}

fn viewer_line(viewer: &Viewer) -> String {
    let tty = viewer.tty.as_ref().map_or("a terminal".into(), Bytes::text);
    let pid = viewer.pid.map_or("null".into(), |pid| pid.to_string());
    let role = match viewer {
        Viewer { read_only: true, .. } => ", read-only",
        Viewer { live: true, .. } => ", live",
        _ => "",
    };
    format!("{tty}, {}x{}, pid {pid}{role}", viewer.cols, viewer.rows)
}
