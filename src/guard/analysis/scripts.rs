//! Whether a program for sed, awk or perl only reads its input and prints.

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Pattern,
    Replacement,
}

/// Skips to just after the next `delimiter` that is not escaped. Inside brackets seds disagree, so
/// that is not understood.
fn after_part(text: &str, delimiter: char, part: Part) -> Option<&str> {
    let mut chars = text.char_indices();
    let mut in_brackets = false;
    while let Some((at, c)) = chars.next() {
        match c {
            '\n' => return None,
            c if c == delimiter => return (!in_brackets).then(|| &text[at + c.len_utf8()..]),
            '\\' if in_brackets && text[at + 1..].starts_with([']', delimiter]) => return None,
            '\\' => {
                chars.next();
            }
            '[' if part == Part::Pattern => in_brackets = true,
            ']' if !text[..at].ends_with(['[', '^', ':']) => in_brackets = false,
            _ => {}
        }
    }
    None
}

/// Skips an address or a substitution. `None` if `script` begins with anything else.
fn after_command(script: &str) -> Option<&str> {
    let mut chars = script.chars();
    match chars.next()? {
        '/' => Some(after_part(chars.as_str(), '/', Part::Pattern)?.trim_start_matches('I')),
        's' | 'y' => {
            let delimiter = chars
                .next()
                .filter(|c| c.is_ascii_punctuation() && !"\\[]".contains(*c))?;
            let replacement = after_part(chars.as_str(), delimiter, Part::Pattern)?;
            let flags = after_part(replacement, delimiter, Part::Replacement)?;
            Some(flags.trim_start_matches(['g', 'i', 'I', 'p', 'm']))
        }
        _ => None,
    }
}

pub fn is_plain_sed(mut script: &str) -> bool {
    loop {
        // Line numbers, punctuation, and the commands that take no argument.
        script = script.trim_start_matches(|c: char| {
            c.is_ascii_digit() || " \t\n;,$!~+{}pdqnNDPgGhHxl=".contains(c)
        });
        if script.is_empty() {
            return true;
        }
        let Some(rest) = after_command(script) else {
            return false;
        };
        script = rest;
    }
}

/// It names nothing that runs a command or opens a file.
pub fn is_plain_perl(program: &str) -> bool {
    let acts = "system exec qx open unlink rename truncate rmdir eval require use do syscall ENV";
    let mut words = program.split(|c: char| !c.is_alphanumeric());
    !program.contains('`') && !words.any(|word| acts.split(' ').any(|act| act == word))
}

/// A `>` before the first action can only compare.
pub fn is_plain_awk(program: &str) -> bool {
    let actions = program.split_once('{').map_or("", |(_, actions)| actions);
    let acts = ["system", "getline", "ENVIRON", "ARGV", "@", "\\\n"]
        .iter()
        .any(|word| program.contains(word));
    !acts && !actions.contains('>') && !actions.replace("||", "").contains('|')
}
