//! What can name another machine. ssh is given it as one word, which must never become an option.

use crate::limits::HOSTS;
use crate::text;

pub const FORMS: &str = "HOST, USER@HOST or ssh://USER@HOST:PORT";

/// Why ssh must not be given this.
pub fn flaw(host: &str) -> Option<&'static str> {
    // A ProxyCommand hands the name to a shell.
    let is_odd = |c: char| c.is_whitespace() || c.is_control() || "'\"`$;&|<>(){}".contains(c);
    match host {
        "" => Some("it is empty"),
        _ if host.starts_with('-') || host.contains("@-") || host.contains("://-") => {
            Some("a host cannot start with '-'")
        }
        _ if host.contains(is_odd) => Some("a host cannot hold spaces, quotes or shell operators"),
        _ => None,
    }
}

/// The `hosts` setting, with each host once. The error says what to give.
pub fn checked(written: Vec<String>) -> Result<Vec<String>, String> {
    let mut hosts: Vec<String> = Vec::new();
    for host in written.iter().map(|host| host.trim()) {
        let is_unseen = |c| text::char_width(c) == 0;
        let flaw = flaw(host).or(match host {
            _ if host.contains(',') => Some("each host needs its own quotes"),
            _ if host.contains(['*', '?', '!', '\\']) => Some("a host cannot be a pattern"),
            _ if host.contains(is_unseen) => Some("it has an invisible character"),
            _ => None,
        });
        if let Some(flaw) = flaw {
            let host = text::cut(host, 60);
            return Err(format!("{FORMS} for '{host}' ({flaw}); options go in ~/.ssh/config"));
        }
        if !hosts.iter().any(|known| known == host) {
            hosts.push(host.into());
        }
        if hosts.len() > HOSTS {
            return Err(format!("at most {HOSTS} hosts"));
        }
    }
    Ok(hosts)
}
