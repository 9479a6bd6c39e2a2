//! The last words of a stay.

use crate::client::Departure;
use crate::cmdline::Args;
use crate::protocol::Reason;
use crate::text::shell_quote;

/// One line on what happened and how to return, and the exit code.
pub fn farewell(args: &Args, Departure { close, signal }: &Departure) -> (String, u8) {
    let name = &close.name;
    let socket = args.text("socket").map(|path| format!(" --socket {}", shell_quote(&path)));
    let command = |verb: &str| {
        format!("harness{} {verb} {}", socket.as_deref().unwrap_or_default(), shell_quote(name))
    };
    let back = format!("return with: {}", command("attach"));
    let status = close.code.unwrap_or(1) as u8;
    match (close.reason, signal) {
        (Reason::Exited, _) if close.gone => {
            (format!("{name} exited with status {status}"), status)
        }
        (Reason::Exited, _) => {
            (format!("{name} exited with status {status}; remove with: {}", command("rm")), status)
        }
        (Reason::Removed | Reason::Stopped, _) if close.gone => {
            (format!("{name} was removed"), status)
        }
        (Reason::Removed | Reason::Stopped, _) => {
            (format!("{name} is stopped; start with: {}", command("start")), status)
        }
        (Reason::Shutdown, _) => (format!("the server is stopping, and {name} with it"), 1),
        (_, Some(signal)) => (format!("detached by signal {signal}; {back}"), 128 + *signal as u8),
        (Reason::Looped, _) => (
            format!(
                "this terminal is shown inside {name}, so attaching it made a loop; attach from another terminal"
            ),
            1,
        ),
        (Reason::HungUp, _) => (format!("the terminal hung up; {back}"), 129),
        (Reason::Displaced, _) => (format!("detached by another client; {back}"), 0),
        (Reason::Detached | Reason::Key, _) => (format!("detached; {back}"), 0),
    }
}
