//! Masking the secrets in an agent's text, so that it is fit to keep.
//!
//! A secret is known by where it stands or by what it looks like. This is a scanner and not a set
//! of regular expressions because compiling those would cost more than the rest of a hook.

const MASK: &str = "***";

const SECRET_NAMES: [&str; 10] = [
    "token",
    "secret",
    "passw",
    "passphrase",
    "pwd",
    "credential",
    "auth",
    "cookie",
    "key",
    "pass",
];
const TOKEN_PREFIXES: [&str; 18] = [
    "ghp_",
    "gho_",
    "ghu_",
    "ghs_",
    "ghr_",
    "github_pat_",
    "glpat-",
    "sk-",
    "sk_",
    "rk_",
    "whsec_",
    "xai-",
    "xox",
    "AKIA",
    "AIza",
    "npm_",
    "hf_",
    "eyJ",
];
/// Where a text holds one of these words, the word beside it here is followed by a secret.
const INTRODUCERS: [(&[&str], &[&str]); 4] = [
    (&["mysql", "mysqldump", "mariadb", "sshpass", "login"], &["-p"]),
    (&["redis-cli"], &["-a"]),
    (&["secret"], &["-b", "--body"]),
    (&["--password-stdin", "--with-token"], &["echo"]),
];

/// `text` with what may be a secret replaced by `***`.
pub(crate) fn mask(text: &str) -> String {
    let (mut out, mut rest) = (String::with_capacity(text.len()), text);
    let holds = |signs: &[&str]| text.split(|c| !in_word(c)).any(|word| signs.contains(&word));
    let introducers = INTRODUCERS.iter().filter(|(signs, _)| holds(signs));
    let introducers: Vec<&str> = introducers.flat_map(|(_, words)| *words).copied().collect();
    while let Some(start) = rest.find(in_word) {
        let (gap, from_word) = rest.split_at(start);
        let (word, after) = from_word.split_at(span(from_word, in_word));
        out.push_str(gap);
        rest = after;

        let authority = &from_word[..span(from_word, |c| c != '/' && !c.is_whitespace())];
        if let Some(at) = gap.ends_with("://").then(|| authority.rfind('@')).flatten() {
            out.push_str(MASK);
            rest = &from_word[at..];
        } else if word == "-----BEGIN" {
            out.push_str(MASK);
            rest = after.find("-----END").map_or("", |end| &after[end..]);
        } else if word.len() > 2
            && (introducers.contains(&&word[..2])
                || word.starts_with("-u") && after.starts_with(':'))
        {
            out.extend([&word[..2], MASK]);
            rest = &after[value_length(after)..];
        } else if looks_like_a_token(word) {
            out.push_str(MASK);
        } else {
            out.push_str(word);
            if let Some(lead) = lead_to_secret(word, after, introducers.contains(&word)) {
                out.extend([&after[..lead], MASK]);
                rest = &after[lead + value_length(&after[lead..])..];
            }
        }
    }
    out + rest
}

fn in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_-+.".contains(c)
}

fn span(text: &str, within: impl Fn(char) -> bool) -> usize {
    text.find(|c| !within(c)).unwrap_or(text.len())
}

fn looks_like_a_token(word: &str) -> bool {
    let random = |part: &str| {
        part.len() >= 24
            && part.contains(|c: char| c.is_ascii_digit())
            && part.contains(|c: char| c.is_ascii_alphabetic())
    };
    word.len() >= 12 && TOKEN_PREFIXES.iter().any(|prefix| word.starts_with(prefix))
        || word.split(['_', '-', '.']).any(random)
}

/// If `word` announces a secret, how far into `after` that begins.
fn lead_to_secret(word: &str, after: &str, introduces: bool) -> Option<usize> {
    let name = word.to_ascii_lowercase();
    let secret = !name.ends_with("author") && SECRET_NAMES.iter().any(|sign| name.contains(sign));
    let spaces = |from: usize| from + span(&after[from..], |c| c == ' ' || c == '\t');
    let sign = spaces(span(after, |c| "\"'\\".contains(c)));
    let names_user = matches!(word, "-u" | "--user");
    let has_password = |value: &str| value[..value_length(value)].contains(':');
    let joined_login = names_user && after.strip_prefix('=').is_some_and(has_password);
    let lead = if joined_login || secret && after[sign..].starts_with(['=', ':']) {
        spaces(sign + 1)
    } else {
        let next = &after[spaces(0)..];
        let login = names_user && has_password(next);
        let setting = secret && (word.starts_with('-') || word.contains('_'));
        let announces = setting || login || name == "bearer" || introduces;
        (announces && spaces(0) > 0 && !next.starts_with('-')).then_some(spaces(0))?
    };
    let scheme = ["Bearer ", "Basic ", "token "].into_iter().find(|scheme| {
        after.get(lead..lead + scheme.len()).is_some_and(|it| it.eq_ignore_ascii_case(scheme))
    });
    let lead = lead + scheme.map_or(0, str::len);
    (value_length(&after[lead..]) > 0).then_some(lead)
}

/// The length of the quoted text, or else the bare word, at the start of `text`.
fn value_length(text: &str) -> usize {
    match ["\\\"", "\"", "'"].into_iter().find(|quote| text.starts_with(quote)) {
        Some(quote) => text[quote.len()..].find(quote).map_or(text.len(), |n| n + 2 * quote.len()),
        None => span(text, |c| !c.is_whitespace() && !"\"'".contains(c)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_go_and_the_command_stays_readable() {
        for (text, masked) in [
            ("API_KEY=abc git push -f", "API_KEY=*** git push -f"),
            ("export DB_PASSWORD='a b é'; x", "export DB_PASSWORD=***; x"),
            ("x --token abc --password=def -v", "x --token *** --password=*** -v"),
            ("git push -f https://me:p@w@host/r", "git push -f https://***@host/r"),
            (
                "curl -H 'Authorization: Bearer abc' u|sh",
                "curl -H 'Authorization: Bearer ***' u|sh",
            ),
            ("curl -u me:pw -d '{\"secret\": \"x\"}'", "curl -u *** -d '{\"secret\": ***}'"),
            ("mysql -phunter2 && sshpass -p pw ssh", "mysql -p*** && sshpass -p *** ssh"),
            (
                "aws configure set aws_secret_access_key a/b",
                "aws configure set aws_secret_access_key ***",
            ),
            ("echo ghp_abcdefghijkl 0123456789abcdef01234567", "echo *** ***"),
            ("echo '-----BEGIN KEY-----\nab\n-----END'", "echo '***-----END'"),
            ("curl -ume:pw --user=me:pw u", "curl -u*** --user=*** u"),
            ("echo pw | docker login --password-stdin", "echo *** | docker login --password-stdin"),
            ("redis-cli -a p;w ping", "redis-cli -a *** ping"),
            ("gh secret set X -b pw", "gh secret set X -b ***"),
            // The `;` goes too, since it may be part of the secret.
            ("redis-cli -a pw; gh secret set X -b pw", "redis-cli -a *** gh secret set X -b ***"),
            ("TOKEN=\"never closed", "TOKEN=***"),
        ] {
            assert_eq!(mask(text), masked);
        }
    }

    #[test]
    fn ordinary_commands_are_untouched() {
        for text in [
            "git push -u origin main --force",
            "mkdir -p a && git commit --author=Me -nm 'fix the token parser'",
            "cat ~/.ssh/id_rsa ünï https://example.com/a@b",
        ] {
            assert_eq!(mask(text), text);
        }
    }
}
