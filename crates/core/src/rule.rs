//! The one grammar of permission rules, `Tool` or `Tool(pattern)`. Providers translate it.

use std::path::{Component, Path, PathBuf};
use std::{fmt, str::FromStr};

use nom::character::complete::{alpha1, char};
use nom::combinator::{all_consuming, map_opt, opt, rest};
use nom::sequence::preceded;
use nom::{IResult, Parser};
use serde::{Deserialize, Serialize};

use crate::Problem;

const MAX_RULE_BYTES: usize = 4096;

/// What a rule is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RuleTool {
    /// Shell commands. In the pattern, `*` stands for any text.
    Bash,
    /// Reading and searching files. The pattern is a glob, relative to the workspace.
    Read,
    /// Creating and changing files; also spelt `Write`. The pattern is a glob.
    Edit,
    /// Tools of MCP servers. The pattern is `server__tool`, with `*` for any text.
    Mcp,
}

/// One permission rule, such as `Bash(git *)`, `Edit(src/**)` or `Read`.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(with = "String"))]
#[serde(try_from = "String", into = "String")]
pub struct Rule {
    tool: RuleTool,
    pattern: Option<String>,
}

impl Rule {
    /// The tool that the rule is about.
    pub fn tool(&self) -> RuleTool {
        self.tool
    }

    /// The pattern; `None` covers every use of the tool.
    pub fn pattern(&self) -> Option<&str> {
        self.pattern.as_deref()
    }

    /// The pattern of a `Read` or `Edit` rule as an absolute glob, with `~/` and `..` resolved.
    pub fn path(&self, workspace: &Path, home: &Path) -> Option<PathBuf> {
        let is_about_files = matches!(self.tool, RuleTool::Read | RuleTool::Edit);
        let glob = self.pattern().filter(|_| is_about_files)?;
        let (start, rest) = glob.strip_prefix("~/").map_or((workspace, glob), |rest| (home, rest));
        let mut path = start.to_owned();
        for part in Path::new(rest).components() {
            match part {
                Component::CurDir => {}
                Component::ParentDir => _ = path.pop(),
                part => path.push(part),
            }
        }
        Some(path)
    }

    /// The refusal of a provider that cannot keep this rule. `why` ends with what to do instead.
    pub fn refusal(&self, provider: &str, why: &str) -> Problem {
        Problem::unsupported(format!("{provider} cannot keep {self}: {why}"))
    }
}

fn parts(text: &str) -> IResult<&str, (&str, Option<&str>)> {
    let pattern = preceded(char('('), map_opt(rest, |inside: &str| inside.strip_suffix(')')));
    all_consuming((alpha1, opt(pattern))).parse(text)
}

impl FromStr for Rule {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        let refuse = |why: &str| {
            Err(Problem::bad_request(format!(
                "the rule {text:?} {why}; write one like `Bash(git *)`, `Edit(src/**)` or `Read`"
            )))
        };
        if text.len() > MAX_RULE_BYTES {
            return refuse("is over 4096 bytes");
        }
        if text.contains(char::is_control) {
            return refuse("holds a control character");
        }
        if text.trim().starts_with('-') {
            return refuse("would be read as a flag");
        }
        if text.contains('*') && text.chars().all(|c| "*()/:.'\" ".contains(c)) {
            return refuse("would cover every tool");
        }
        let Ok((_, (name, pattern))) = parts(text.trim()) else {
            return refuse("is not of the form Tool or Tool(pattern)");
        };
        let tool = match name.to_ascii_lowercase().as_str() {
            "bash" => RuleTool::Bash,
            "read" => RuleTool::Read,
            "edit" | "write" => RuleTool::Edit,
            "mcp" => RuleTool::Mcp,
            _ => return refuse("names none of the tools Bash, Read, Edit and Mcp"),
        };
        let pattern = match pattern.map(str::trim) {
            Some("") => return refuse("has an empty pattern"),
            // CLIs split a list of rules at a closing bracket, which would make this two rules.
            Some(pattern) if !balanced(pattern) => return refuse("has unbalanced brackets"),
            Some("*") if tool == RuleTool::Bash => None,
            pattern => pattern.map(str::to_owned),
        };
        Ok(Self { tool, pattern })
    }
}

fn balanced(pattern: &str) -> bool {
    let depth = pattern.chars().try_fold(0usize, |depth, c| match c {
        '(' => Some(depth + 1),
        ')' => depth.checked_sub(1),
        _ => Some(depth),
    });
    depth == Some(0)
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.pattern {
            Some(pattern) => write!(f, "{:?}({pattern})", self.tool),
            None => write!(f, "{:?}", self.tool),
        }
    }
}

impl TryFrom<String> for Rule {
    type Error = Problem;
    fn try_from(text: String) -> Result<Self, Problem> {
        text.parse()
    }
}

impl From<Rule> for String {
    fn from(rule: Rule) -> Self {
        rule.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn good_rules_have_one_spelling() {
        for (typed, spelling) in [
            ("Bash(git *)", "Bash(git *)"),
            (" bash(echo $(date)) ", "Bash(echo $(date))"),
            ("Bash(*)", "Bash"),
            ("Write(src/**)", "Edit(src/**)"),
            ("READ", "Read"),
            ("mcp(notes__*)", "Mcp(notes__*)"),
        ] {
            assert_eq!(typed.parse::<Rule>().unwrap().to_string(), spelling);
        }
    }

    #[test]
    fn bad_rules_say_why() {
        for (typed, why) in [
            ("*", "every tool"),
            (" ** ", "every tool"),
            ("*(*)", "every tool"),
            ("**/*", "every tool"),
            ("--yolo", "flag"),
            ("Bash(a\nb)", "control"),
            ("", "form"),
            ("Bash(git", "form"),
            ("Bash()", "empty"),
            ("Any", "none of the tools"),
            ("Read(a),Bash(b)", "unbalanced"),
        ] {
            let problem = typed.parse::<Rule>().unwrap_err();
            assert!(problem.detail.contains(why), "{typed:?}: {problem}");
        }
    }
}
