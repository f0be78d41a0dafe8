//! `read-secrets`: files that hold keys and credentials, known by name, and commands that print them.

use longrein_hooks::{Dialect, Root};

use super::Finding;
use crate::arg::{Arg, among};
use crate::effects::git::Git;
use crate::event::{Command, Event, Use};
use crate::glob;
use crate::site::{self, Site};

/// Secret wherever they are, by the last names of their path.
const FILES: &str = ".aws .aws/* .aws/credentials .netrc _netrc .git-credentials git/credentials \
    .pgpass .my.cnf .pypirc .vault-token .htpasswd .docker/config.json .kube/config gh/hosts.yml \
    .cargo/credentials .cargo/credentials.toml .gem/credentials credentials.json .credentials.json \
    credentials.tfrc.json application_default_credentials.json gcloud/credentials.db \
    gcloud/access_tokens.db .azure/accesstokens.json .azure/msal_token_cache.json \
    huggingface/token rclone/rclone.conf .s3cfg .boto age/keys.txt etc/shadow etc/gshadow .dev.vars";
const FOLDERS: &str =
    ".gnupg .password-store .aws/sso/cache keyrings/login.keyring etc/ssl/private run/secrets";
/// Parts of a name that mark a file as holding no real secret.
const TEMPLATE: &str =
    "example examples sample samples template tmpl tpl dist defaults default schema";
const SOURCE_CODE: &str = "md js ts mjs cjs py rs go rb";

/// The last part of a secret variable's name.
const SECRET_WORDS: &str =
    "KEY APIKEY TOKEN SECRET PASSWORD PASSWD PASS PASSPHRASE PAT CREDENTIALS PGPASSWORD";

/// A program, and groups of words. Its arguments must hold one of each group.
const PRINTERS: &[(&str, &[&str])] = &[
    ("gh glab", &["auth", "token --show-token -t"]),
    ("git", &["credential", "fill"]),
    ("gcloud", &["print-access-token print-identity-token print-refresh-token"]),
    ("az", &["get-access-token"]),
    ("aws", &["export-credentials get-session-token get-login-password get-secret-value"]),
    ("aws", &["configure", "get", "aws_secret_access_key aws_session_token"]),
    ("kubectl oc", &["config", "view", "--raw --flatten"]),
    ("gpg gpg2", &["--export-secret-keys --export-secret-key --export-secret-subkeys"]),
    ("security", &["find-generic-password find-internet-password", "-w -g"]),
    ("secret-tool", &["lookup"]),
    ("op", &["read"]),
    ("pass gopass", &["show"]),
    ("vault", &["print", "token"]),
    ("vault bao", &["kv", "get"]),
    ("vault bao", &["read"]),
    ("aws", &["get-parameter get-parameters get-parameters-by-path", "--with-decryption"]),
    ("aws", &["create-access-key batch-get-secret-value"]),
    ("gcloud", &["secrets", "access"]),
    ("az", &["keyvault", "secret", "show"]),
    ("az", &["keys", "list"]),
    (
        "kubectl oc",
        &["get", "secret secrets secret/*", "yaml json -oyaml -ojson *=yaml *=json *.data*"],
    ),
    ("op", &["item", "get", "--reveal"]),
    ("bw", &["get export", "password item notes --raw"]),
    ("sops", &["-d --decrypt decrypt"]),
    ("ansible-vault", &["view"]),
    ("doppler infisical", &["secrets export"]),
    ("heroku", &["config config:get auth:token pg:credentials:url"]),
    ("railway", &["variables"]),
    ("fly flyctl", &["auth", "token"]),
    ("rails", &["credentials:show"]),
    ("terraform tofu", &["state", "pull"]),
];

pub(crate) fn prints_credential(program: &str, args: &[Arg]) -> bool {
    let any = |words: &&str| {
        words.split(' ').any(|word| args.iter().any(|arg| glob::fits(word, &arg.text)))
    };
    PRINTERS.iter().any(|(names, groups)| among(program, names) && groups.iter().all(any))
        && !any(&"--help --out-file --only-names --in-place --set set upload delete")
}

/// Whether a variable holds a secret, by its name and, where that is known, its value.
pub(crate) fn is_secret_variable(name: &str, value: Option<&str>) -> bool {
    if let Some(value) = value {
        let login =
            value.split_once("://").and_then(|(_, rest)| rest.split('/').next()?.split_once('@'));
        if login.is_some_and(|(user, _)| user.contains(':')) {
            return true;
        }
        if value.len() < 8 || value.starts_with('/') {
            return false;
        }
    }
    let says = |words| name.split('_').any(|part| among(part, words));
    let last = name.rsplit('_').next().unwrap_or_default();
    (among(last, SECRET_WORDS) && name != "KEY" && name != "PASS" || name.contains("SECRET_KEY"))
        && !says("PUBLIC PUBLISHABLE CACHE SSH SORT PARTITION PRIMARY PAGE NEXT")
}

/// Whether a search for `word` among variables is a search for secrets.
pub(crate) fn is_secret_word(word: &str) -> bool {
    word.to_ascii_uppercase().split('_').any(|part| among(part, SECRET_WORDS))
}

/// Whether a file's name is that of one with lines of `NAME=value`, secret or not.
pub(crate) fn is_env_file(path: &str) -> bool {
    let name = site::name(path);
    name.starts_with(".env") || name.ends_with(".env") || among(name, ".dev.vars .npmrc .pypirc")
}

/// `git add --force` of a secret, or of a folder with a `.env` in it.
fn staged(command: &Command, site: &Site) -> Option<Finding> {
    let git = Git::read(command).filter(|git| among(git.subcommand, "add stage"))?;
    let flags = git.flags();
    if !flags.has("f force") || flags.has("n dry-run") {
        return None;
    }
    let everything = Arg::new(".");
    let named =
        flags.operands.iter().copied().chain(flags.operands.is_empty().then_some(&everything));
    let place = named.flat_map(|file| site.places(&git.cwd, file, false)).find(|place| {
        is_secret(&place.path)
            || site.metadata(&format!("{}/.env", place.path)).is_some_and(|found| found.is_file())
    })?;
    Some(Finding::about("This stages an ignored secret through", &place.path))
}

pub(super) fn check(event: Event, site: &Site) -> Option<Finding> {
    let place = match event {
        Event::ShownCredential => return Some(Finding::new("This prints a token or a key.")),
        Event::Run(command) => return staged(command, site),
        Event::File(place, Use::Read) if !place.withheld => place,
        _ => return None,
    };
    // A project's own `.npmrc` is committed configuration; the user's holds tokens.
    let own_npmrc =
        site::name(&place.real) == ".npmrc" && site::parent(&place.real) == site.folders().home;
    (own_npmrc || place.either(|path| is_secret(path) || holds_login(path, site)))
        .then(|| Finding::about("This reads", &place.path))
}

pub(crate) fn is_secret(path: &str) -> bool {
    let path = path.to_ascii_lowercase();
    let name = site::name(&path);
    let says = |words: &str| name.split(['.', '-', '_']).any(|part| among(part, words));
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    if FILES.split(' ').any(|file| site::ends_with(&path, file)) {
        return true;
    }
    if says(TEMPLATE) && !site::under(&path, ".ssh")
        || extension == "pub"
        || among(extension, SOURCE_CODE)
    {
        return false;
    }
    let public = ["known_hosts", "config", "authorized_keys", "allowed_signers"];
    let keys = ["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "ssh_host_"];
    among(extension, "env tfstate")
        || name.ends_with(".tfstate.backup")
        || [".env.", ".env-", ".env_"].iter().any(|start| name.starts_with(start))
        || among(extension, "key p12 pfx ppk p8 jks keystore kdbx") && !says("public pub")
        || extension == "pem"
            && (name.contains("priv")
                || says("key")
                || !says(
                    "cert certs certificate cacert ca chain fullchain bundle crt csr public pub pubkey root",
                ))
        || extension == "json"
            && ["service-account", "service_account", "client_secret"]
                .iter()
                .any(|s| name.starts_with(s))
        || keys.iter().any(|key| name.starts_with(key))
        || site::under(&path, ".ssh") && !public.iter().any(|start| name.starts_with(start))
        || path.starts_with("/proc/") && name == "environ"
        || name.starts_with("secrets.") && among(extension, "json yaml yml toml")
        || FOLDERS.split(' ').any(|folder| site::under(&path, folder)) && extension != "conf"
}

fn holds_login(path: &str, site: &Site) -> bool {
    Dialect::ALL.iter().any(|&dialect| {
        dialect.vendor().logins.iter().any(|&(root, file)| {
            let Some(folder) = path.strip_suffix(file).and_then(|rest| rest.strip_suffix('/'))
            else {
                return false;
            };
            root != Root::Cli
                || site::ends_with(folder, dialect.folder())
                || site.moved_folder(dialect).is_some_and(|moved| moved == folder)
        })
    })
}
