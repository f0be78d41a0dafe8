//! The `[project]` table: how a repository says that it is built.

use std::path::Path;

use longrein_core::{Preset, Problem, Project, Request};
use longrein_settings::{ConfigError, ConfigFile, repository_root};

/// Adds the checks and protected paths of the workspace's `[project]` to a request with a preset.
///
/// The table is read only while [`Request::project`] is `None`, and stays there. So a request that
/// is made from this one keeps the table, whatever a worker has done to the file since.
pub fn read_project(request: &mut Request) -> Result<(), Problem> {
    if request.preset.is_none() {
        return Ok(());
    }
    let mut project = match request.project.take() {
        Some(project) => project,
        None => read(&request.workspace).map_err(Problem::of_input)?,
    };
    if request.preset == Some(Preset::Review) {
        project.copy.clear();
    }
    if !request.no_project_checks {
        request.checks = joined(&project.check, &request.checks);
    }
    request.protect = joined(&project.protect, &request.protect);
    request.project = Some(project);
    Ok(())
}

/// The repository's entries, and then the caller's other ones.
pub(crate) fn joined(repositorys: &[String], callers: &[String]) -> Vec<String> {
    let added = callers.iter().filter(|entry| !repositorys.contains(entry));
    repositorys.iter().chain(added).cloned().collect()
}

fn read(workspace: &Path) -> Result<Project, ConfigError> {
    // A missing workspace is reported when the request is admitted.
    let Some(workspace) = workspace.canonicalize().ok().filter(|path| path.is_dir()) else {
        return Ok(Project::default());
    };
    let Some(file) = ConfigFile::of_repository(&workspace)? else {
        return Ok(Project::default());
    };
    let mut project: Project = file.section("project")?;
    let Project { setup, copy, check, protect, .. } = &project;
    for (key, entries) in [("setup", setup), ("copy", copy), ("check", check), ("protect", protect)]
    {
        if entries.iter().any(|entry| entry.trim().is_empty()) {
            return Err(
                file.error(format!("`{key}` under [project] has an empty entry; remove it"))
            );
        }
    }

    // The table speaks from the top of the repository, and the run from its workspace.
    let top = repository_root(&workspace).unwrap_or(&workspace);
    let below = workspace.iter().skip(top.iter().count());
    let below: Vec<_> = below.map(|name| name.to_string_lossy().into_owned()).collect();
    if !below.is_empty() {
        for command in project.setup.iter_mut().chain(&mut project.check) {
            *command = format!("cd {} && {command}", "../".repeat(below.len()));
        }
        project.protect = project.protect.iter().flat_map(|glob| seen_from(&below, glob)).collect();
    }
    Ok(project)
}

/// The globs that name, from the folder `below` the top, what `glob` names there from the top.
fn seen_from(below: &[String], glob: &str) -> Vec<String> {
    let (negation, glob) = glob.split_at(usize::from(glob.starts_with('!')));
    let glob = glob.strip_prefix("./").map_or(glob.to_owned(), |rest| format!("/{rest}"));
    let mut parts: Vec<_> = glob.split('/').filter(|part| !part.is_empty()).collect();
    if !glob.trim_end_matches('/').contains('/') {
        parts.insert(0, "**");
    }
    let mut rests = vec![&parts[..]];
    for name in below {
        rests = rests.into_iter().flat_map(|rest| descend(rest, name)).collect();
        rests.sort_unstable();
        rests.dedup();
    }
    let written = |rest: &[&str]| if rest.is_empty() { "**".into() } else { rest.join("/") };
    rests.into_iter().map(|rest| format!("{negation}/{}", written(rest))).collect()
}

/// What may be left of a glob's `parts` inside the folder `name`. Nothing left means all of it.
fn descend<'a>(parts: &'a [&'a str], name: &str) -> Vec<&'a [&'a str]> {
    match parts {
        [] => vec![parts],
        ["**", rest @ ..] => [parts].into_iter().chain(descend(rest, name)).collect(),
        [first, rest @ ..] => {
            let fits =
                globset::Glob::new(first).is_ok_and(|it| it.compile_matcher().is_match(name));
            fits.then_some(rest).into_iter().collect()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_glob_names_the_same_files_from_a_subfolder() {
        let below = ["packages".to_owned(), "api".to_owned()];
        for (glob, expected) in [
            ("packages/*/tests/**", &["/tests/**"][..]),
            ("./packages/api/Makefile", &["/Makefile"]),
            ("packages/web/**", &[]),
            ("*.snap", &["/**/*.snap"]),
            ("packages", &["/**", "/**/packages"]),
            ("!packages/api/tests/new", &["!/tests/new"]),
        ] {
            assert_eq!(seen_from(&below, glob), expected, "{glob}");
        }
    }
}
