//! `env_file`: lines of `NAME=value`, as people write them. Nothing is expanded.
//!
//! The values are often secrets, so no error shows one.

pub type Variable = (Vec<u8>, Vec<u8>);

#[derive(Debug, PartialEq)]
pub struct Mistake {
    pub line: usize,
    pub what: &'static str,
}

/// Lines end in LF.
pub fn parse(text: &[u8]) -> Result<Vec<Variable>, Mistake> {
    let mut variables = Vec::new();
    let mut rest = text.trim_ascii_start();
    while !rest.is_empty() {
        let line = || 1 + text[..text.len() - rest.len()].iter().filter(|&&b| b == b'\n').count();
        rest = if rest[0] == b'#' {
            split_line(rest).1
        } else {
            let (variable, after) =
                assignment(rest).map_err(|what| Mistake { line: line(), what })?;
            variables.push(variable);
            after
        }
        .trim_ascii_start();
    }
    Ok(variables)
}

fn split_line(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().position(|&byte| byte == b'\n').unwrap_or(text.len()))
}

fn assignment(text: &[u8]) -> Result<(Variable, &[u8]), &'static str> {
    let (line, after_line) = split_line(text);
    let equals = line.iter().position(|&byte| byte == b'=').ok_or("expected NAME=value")?;
    let name = line[..equals].trim_ascii();
    let exported = name.strip_prefix(b"export").filter(|rest| rest.trim_ascii() != *rest);
    let name = exported.unwrap_or(name).trim_ascii();
    let allowed =
        |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-' | 0x80..);
    if name.is_empty() || !name.iter().all(allowed) {
        return Err("a name may hold only letters, digits, '_', '.' and '-'");
    }
    let typed = &line[equals + 1..];
    let start = line.len() - typed.trim_ascii_start().len();
    let (value, rest) = if matches!(text.get(start), Some(b'"' | b'\'')) {
        quoted(&text[start..])?
    } else {
        let comment =
            typed.windows(2).position(|two| two[0].is_ascii_whitespace() && two[1] == b'#');
        (typed[..comment.unwrap_or(typed.len())].trim_ascii().to_vec(), after_line)
    };
    if value.contains(&0) {
        return Err("a value cannot hold a NUL byte");
    }
    Ok(((name.to_vec(), value), rest))
}

/// A value in quotes, which may span lines. Only double quotes know backslashes.
fn quoted(text: &[u8]) -> Result<(Vec<u8>, &[u8]), &'static str> {
    let quote = text[0];
    let mut rest = &text[1..];
    let mut value = Vec::new();
    loop {
        let (byte, length) = match *rest {
            [] => return Err("the quote is never closed"),
            // How a shell puts a quote between single quotes.
            [b'\'', b'\\', b'\'', b'\'', ..] if quote == b'\'' => (b'\'', 4),
            [byte, ..] if byte == quote => break,
            [b'\\', next, ..] if quote == b'"' => match next {
                b'n' => (b'\n', 2),
                b'r' => (b'\r', 2),
                b't' => (b'\t', 2),
                b'"' | b'\\' | b'$' | b'`' => (next, 2),
                _ => (b'\\', 1),
            },
            [byte, ..] => (byte, 1),
        };
        value.push(byte);
        rest = &rest[length..];
    }
    match split_line(&rest[1..]) {
        (tail, rest) if matches!(tail.trim_ascii(), [] | [b'#', ..]) => Ok((value, rest)),
        _ => Err("only a comment may follow the closing quote"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_read_as_people_mean_them() {
        for (line, value) in [
            ("A=plain words  ", "plain words"),
            ("  export\tA = spaced # why", "spaced"),
            ("A=colour#fff", "colour#fff"),
            ("A= # nothing", ""),
            ("A=a=b", "a=b"),
            ("A='$HOME \\n # kept' # not kept", "$HOME \\n # kept"),
            (r"A='it'\''s'", "it's"),
            (r#"A="say \"hi\"\nC:\dir""#, "say \"hi\"\nC:\\dir"),
            ("A=\"two\nlines\"", "two\nlines"),
        ] {
            assert_eq!(parse(line.as_bytes()), Ok(vec![(b"A".into(), value.into())]), "{line}");
        }
    }

    #[test]
    fn a_mistake_names_its_line() {
        for text in ["# one\n\nsecret", "A=1\n\nB='open\nC=2", "\n\nmy name=1", "\n\nA='x'y"] {
            assert_eq!(parse(text.as_bytes()).unwrap_err().line, 3, "{text}");
        }
    }
}
