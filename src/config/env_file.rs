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
            variables.extend(variable);
            after
        }
        .trim_ascii_start();
    }
    Ok(variables)
}

fn split_line(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().position(|&byte| byte == b'\n').unwrap_or(text.len()))
}

/// A name alone sets nothing, as in python-dotenv.
fn assignment(text: &[u8]) -> Result<(Option<Variable>, &[u8]), &'static str> {
    let (line, after_line) = split_line(text);
    let end = line.iter().position(|byte| b"=#".contains(byte)).unwrap_or(line.len());
    let name = line[..end].trim_ascii();
    let exported = name.strip_prefix(b"export").filter(|rest| rest.trim_ascii() != *rest);
    let name = match exported.unwrap_or(name).trim_ascii() {
        [b'\'', name @ .., b'\''] => name,
        name => name,
    };
    let allowed =
        |byte: &u8| byte.is_ascii_alphanumeric() || b"_.-:/".contains(byte) || !byte.is_ascii();
    let is_name = !name.is_empty() && name.iter().all(allowed);
    let equals = match line.get(end) {
        Some(b'=') if is_name => end,
        Some(b'=') => return Err("a name may hold only letters, digits and any of _ . - : /"),
        _ if is_name => return Ok((None, after_line)),
        _ => return Err("expected NAME=value"),
    };
    let typed = &line[equals + 1..];
    let start = line.len() - typed.trim_ascii_start().len();
    let (value, rest) = if matches!(text.get(start), Some(b'"' | b'\'')) {
        // A shell's single quotes know no backslash, so `'C:\'` is closed.
        quoted(&text[start..], true).or_else(|_| quoted(&text[start..], text[start] == b'"'))?
    } else {
        let comment =
            typed.windows(2).position(|two| two[0].is_ascii_whitespace() && two[1] == b'#');
        (typed[..comment.unwrap_or(typed.len())].trim_ascii().to_vec(), after_line)
    };
    if value.contains(&0) {
        return Err("a value cannot hold a NUL byte");
    }
    Ok((Some((name.to_vec(), value)), rest))
}

/// A value in quotes, which may span lines.
fn quoted(text: &[u8], has_escapes: bool) -> Result<(Vec<u8>, &[u8]), &'static str> {
    let quote = text[0];
    let mut rest = &text[1..];
    let mut value = Vec::new();
    loop {
        let (byte, length) = match *rest {
            [] => return Err("the quote is never closed"),
            // How a shell puts a quote between single quotes.
            [b'\'', b'\\', b'\'', b'\'', ..] if quote == b'\'' => (b'\'', 4),
            [byte, ..] if byte == quote => break,
            [b'\\', next @ (b'\\' | b'\''), ..] if has_escapes => (next, 2),
            [b'\\', next, ..] if quote == b'"' => match next {
                b'a' => (0x07, 2),
                b'b' => (0x08, 2),
                b'f' => (0x0c, 2),
                b'v' => (0x0b, 2),
                b'n' => (b'\n', 2),
                b'r' => (b'\r', 2),
                b't' => (b'\t', 2),
                b'"' | b'$' | b'`' => (next, 2),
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
            (r"A='it\'s a \\ b'", r"it's a \ b"),
            (r#"A="it\'s\a""#, "it's\x07"),
            ("A='C:\\dir\\'\n# 'x", r"C:\dir\"),
            ("BARE\nexport TOO # a=b\n'A'=1\nLAST", "1"),
            (r#"A="say \"hi\"\nC:\dir""#, "say \"hi\"\nC:\\dir"),
            ("A=\"two\nlines\"", "two\nlines"),
        ] {
            assert_eq!(parse(line.as_bytes()), Ok(vec![(b"A".into(), value.into())]), "{line}");
        }
    }

    #[test]
    fn a_mistake_names_its_line() {
        for text in ["# one\n\nmy secret", "A=1\n\nB='open\nC=2", "\n\nmy name=1", "\n\nA='x'y"] {
            assert_eq!(parse(text.as_bytes()).unwrap_err().line, 3, "{text}");
        }
    }
}
