//! The error for a request that was in flight when the server's loop died.

use crate::error::{Code, Error};

const MESSAGE: &str = "the server's loop died and was started again, so this request was cut off";

pub fn loop_died() -> Error {
    Error::new(Code::DaemonUnreachable, MESSAGE)
        .next("the programs run on; see with `harness list` whether it took effect, and try again")
}

pub fn is_loop_death(error: &Error) -> bool {
    error.message == MESSAGE
}
