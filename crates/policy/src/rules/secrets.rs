//! `read-secrets`: files that hold keys and credentials, known by name, and commands that print them.

use super::Finding;
use crate::arg::{Arg, among};
use crate::event::{Event, Use};
use crate::site::{self, Site};

/// Secret wherever they are, by the last names of their path.
const FILES: &str = ".aws .aws/* .aws/credentials .netrc _netrc .git-credentials git/credentials \
    .pgpass .my.cnf .pypirc .vault-token .htpasswd .docker/config.json .kube/config gh/hosts.yml \
    .cargo/credentials .cargo/credentials.toml .gem/credentials credentials.json .credentials.json \
    credentials.tfrc.json application_default_credentials.json gcloud/credentials.db \
    gcloud/access_tokens.db .azure/accesstokens.json .azure/msal_token_cache.json .codex/auth.json \
    .grok/auth.json .gemini/oauth_creds.json github-copilot/apps.json github-copilot/hosts.json \
    huggingface/token rclone/rclone.conf .s3cfg .boto age/keys.txt etc/shadow etc/gshadow .dev.vars";
const FOLDERS: &str =
    ".gnupg .password-store .aws/sso/cache keyrings/login.keyring etc/ssl/private run/secrets";
/// Parts of a name that mark a file as holding no real secret.
const TEMPLATE: &str =
    "example examples sample samples template tmpl tpl dist defaults default schema";
const SOURCE_CODE: &str = "md js ts mjs cjs py rs go rb";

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
];

pub(crate) fn prints_credential(program: &str, args: &[Arg]) -> bool {
    let any = |words: &&str| args.iter().any(|arg| among(&arg.text, words));
    PRINTERS.iter().any(|(names, groups)| among(program, names) && groups.iter().all(any))
        && !any(&"--help --out-file")
}

pub(super) fn check(event: Event, site: &Site) -> Option<Finding> {
    if let Event::ShownCredential = event {
        return Some(Finding::new("This prints a token or a key."));
    }
    let Event::File(place, Use::Read) = event else { return None };
    // A project's own `.npmrc` is committed configuration; the user's holds tokens.
    let own_npmrc =
        site::name(&place.real) == ".npmrc" && site::parent(&place.real) == site.folders().home;
    (own_npmrc || place.either(is_secret)).then(|| Finding::about("This reads", &place.path))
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
    extension == "env"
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
