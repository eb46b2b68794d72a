//! A shared folder or an S3 bucket, behind blocking calls.

use std::path::Path as LocalPath;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::prefix::PrefixStore;
use object_store::{ClientConfigKey, Error, ObjectStore, ObjectStoreExt, PutMode, RetryConfig};
use sparring_errors::{bad_input, refuse};
use tokio::runtime::Runtime;

const REQUESTS_AT_ONCE: usize = 32;
/// A transfer is given up after this time, and a second more for each [`SLOWEST_BYTES_PER_SECOND`].
const LEAST_TRANSFER_TIME: Duration = Duration::from_secs(120);
const SLOWEST_BYTES_PER_SECOND: u64 = 8 << 10;
const SECRETS: [&str; 3] = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];

/// A request that failed, and may work later.
#[derive(Debug, thiserror::Error)]
#[error("cannot use the store {store}: {cause}")]
pub struct Outage {
    store: String,
    cause: String,
}

/// Every error of its methods, after [`Store::open`], is an [`Outage`].
pub struct Store {
    /// The client for small requests, each of which has object_store's timeout of 30 seconds.
    objects: Arc<dyn ObjectStore>,
    /// The same store without that limit, for uploads and downloads.
    transfers: Arc<dyn ObjectStore>,
    runtime: Runtime,
    url: String,
    is_folder: bool,
}

impl Store {
    /// `url` is `s3://BUCKET/PREFIX`, `file:///FOLDER` or a folder. No request is made yet.
    pub fn open(url: &str) -> Result<Self> {
        let url = url.trim();
        let (scheme, place) = url.split_once("://").unwrap_or(("file", url));
        let [objects, transfers] = match scheme.to_lowercase().as_str() {
            "file" if !place.is_empty() => {
                let files = folder(LocalPath::new(place))?;
                [files.clone(), files]
            }
            _ if place.contains(['@', '?']) => refuse!(
                "a store's address must not hold credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
            ),
            "s3" => bucket(place).map_err(|cause| bad_input!("the store {url}: {cause}"))?,
            _ => refuse!(
                "a store is a folder or s3://BUCKET/PREFIX, not '{url}'; AWS_ENDPOINT_URL names a server"
            ),
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        Ok(Self {
            objects,
            transfers,
            runtime,
            url: url.into(),
            is_folder: scheme.eq_ignore_ascii_case("file"),
        })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// Lists a folder as the first request, at which wrong credentials or a missing bucket are bad input.
    pub(crate) fn list_or_refuse(&self, folder: &str) -> Result<Vec<(String, u64)>> {
        const REFUSALS: [&str; 3] = ["401 Unauthorized", "403 Forbidden", "404 Not Found"];
        match self.list(folder) {
            Err(error) if REFUSALS.iter().any(|status| error.to_string().contains(status)) => {
                refuse!("{error}; check the bucket's name and the AWS_ variables")
            }
            listing => listing,
        }
    }

    /// `None` if there is no such object.
    pub fn get(&self, key: &str) -> Result<Option<Vec<u8>>> {
        self.wait(self.fetch(key))
    }

    pub(crate) fn get_all(&self, keys: &[String]) -> Result<Vec<Option<Vec<u8>>>> {
        let fetches = stream::iter(keys).map(|key| self.fetch(key));
        self.wait(fetches.buffered(REQUESTS_AT_ONCE).try_collect())
    }

    /// Readers see the old object or the new one, never a part.
    pub fn put(&self, key: &str, bytes: Vec<u8>) -> Result<()> {
        self.wait(self.upload(key, bytes, PutMode::Overwrite))
    }

    /// Does nothing if the object exists. A folder without hard links cannot check and write in one step.
    pub(crate) fn put_if_absent(&self, key: &str, bytes: Vec<u8>) -> Result<()> {
        self.wait(async {
            match self.upload(key, bytes.clone(), PutMode::Create).await {
                Ok(()) | Err(Error::AlreadyExists { .. }) => Ok(()),
                Err(_) if self.is_folder && self.fetch(key).await?.is_some() => Ok(()),
                Err(_) if self.is_folder => self.upload(key, bytes, PutMode::Overwrite).await,
                Err(error) => Err(error),
            }
        })
    }

    /// In a folder a copy is a hard link. Where there are none, the object is moved.
    pub(crate) fn copy(&self, from: &str, to: &str) -> Result<()> {
        let from = &path(from);
        let to = &path(to);
        self.wait(async {
            match unless_missing(self.objects.copy(from, to).await) {
                Err(_) if self.is_folder => unless_missing(self.objects.rename(from, to).await),
                copied => copied,
            }
        })
        .map(drop)
    }

    /// The keys in a folder with their sizes, over all pages. It is no snapshot: of two objects
    /// that arrive meanwhile, it may hold only the later.
    pub fn list(&self, folder: &str) -> Result<Vec<(String, u64)>> {
        let listing = self.objects.list(Some(&path(folder)));
        self.wait(listing.map_ok(|object| (object.location.into(), object.size)).try_collect())
    }

    pub(crate) fn delete(&self, keys: Vec<String>) -> Result<()> {
        let paths = stream::iter(keys).map(|key| Ok(path(&key))).boxed();
        let deletions = self.objects.delete_stream(paths).map(unless_missing);
        self.wait(deletions.try_for_each(async |_| Ok(())))
    }

    async fn fetch(&self, key: &str) -> Result<Option<Vec<u8>>, Error> {
        let fetched = async {
            let object = self.in_time(0, self.transfers.get(&path(key))).await?;
            self.in_time(object.meta.size, object.bytes()).await
        };
        Ok(unless_missing(fetched.await)?.map(Vec::from))
    }

    async fn upload(&self, key: &str, bytes: Vec<u8>, mode: PutMode) -> Result<(), Error> {
        let size = bytes.len() as u64;
        let path = path(key);
        self.in_time(size, self.transfers.put_opts(&path, bytes.into(), mode.into()))
            .await
            .map(drop)
    }

    /// Gives a transfer the time that a slow link needs for `bytes` bytes.
    async fn in_time<T>(
        &self,
        bytes: u64,
        transfer: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        if self.is_folder {
            return transfer.await;
        }
        let time = LEAST_TRANSFER_TIME + Duration::from_secs(bytes / SLOWEST_BYTES_PER_SECOND);
        let late = |error| Error::Generic { store: "S3", source: Box::new(error) };
        tokio::time::timeout(time, transfer).await.map_err(late)?
    }

    fn wait<T>(&self, request: impl Future<Output = Result<T, Error>>) -> Result<T> {
        let secrets = SECRETS.iter().flat_map(std::env::var);
        self.runtime.block_on(request).map_err(|error| {
            Outage { store: self.url.clone(), cause: redacted(&error.to_string(), secrets) }.into()
        })
    }
}

/// A listed key is taken as it is: escaping it again would name another object.
fn path(key: &str) -> Path {
    Path::parse(key).unwrap_or_else(|_| key.into())
}

fn unless_missing<T>(result: Result<T, Error>) -> Result<Option<T>, Error> {
    match result {
        Err(Error::NotFound { .. }) => Ok(None),
        result => result.map(Some),
    }
}

fn folder(root: &LocalPath) -> Result<Arc<dyn ObjectStore>> {
    std::fs::create_dir_all(root)
        .map_err(|error| bad_input!("the store {} cannot be a folder: {error}", root.display()))?;
    let files = LocalFileSystem::new_with_prefix(root)
        .with_context(|| format!("cannot open {}", root.display()))?;
    Ok(Arc::new(files.with_fsync(true)))
}

/// Returns one client for small requests, and one for transfers.
fn bucket(place: &str) -> Result<[Arc<dyn ObjectStore>; 2]> {
    let (name, prefix) = place.split_once('/').unwrap_or((place, ""));
    anyhow::ensure!(!name.is_empty(), "the bucket's name is missing");
    // This fails only if it has been done before.
    #[expect(deprecated, reason = "ring only lacks post-quantum key exchange")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    // Our callers retry for ever, and look for Ctrl-C in between.
    let retry =
        RetryConfig { max_retries: 2, retry_timeout: Duration::from_secs(5), ..Default::default() };
    let mut builder = AmazonS3Builder::from_env().with_bucket_name(name).with_retry(retry);
    let endpoints = [AmazonS3ConfigKey::S3Endpoint, AmazonS3ConfigKey::Endpoint];
    if let Some(endpoint) = endpoints.iter().find_map(|key| builder.get_config_value(key)) {
        anyhow::ensure!(
            ["http://", "https://"].iter().any(|scheme| endpoint.starts_with(scheme))
                && !endpoint.contains(['@', ' ']),
            "AWS_ENDPOINT_URL must be http://HOST or https://HOST, without credentials"
        );
        builder = builder.with_allow_http(endpoint.starts_with("http://"));
    }
    let client = |builder: AmazonS3Builder| -> Result<Arc<dyn ObjectStore>> {
        Ok(Arc::new(PrefixStore::new(builder.build()?, Path::parse(prefix)?)))
    };
    let timeout = AmazonS3ConfigKey::Client(ClientConfigKey::Timeout);
    Ok([client(builder.clone())?, client(builder.with_config(timeout, "7days"))?])
}

/// S3's error documents quote the key and the signed request, so only their code is kept.
fn redacted(message: &str, secrets: impl Iterator<Item = String>) -> String {
    let (summary, document) = message.split_at(message.find('<').unwrap_or(message.len()));
    let code = document.split_once("<Code>").and_then(|(_, rest)| rest.split('<').next());
    let text = format!("{summary}{}", code.unwrap_or_default());
    secrets
        .filter(|secret| !secret.is_empty())
        .fold(text, |text, secret| text.replace(&secret, "…"))
}

/// Rides out outages, and says when one begins and ends.
#[derive(Debug, Default)]
pub(crate) struct OutageWatch {
    is_down: bool,
}

impl OutageWatch {
    /// Returns `None` in an outage, and passes on any other error.
    pub fn survive<T>(
        &mut self,
        result: Result<T>,
        say: &mut dyn FnMut(String),
    ) -> Result<Option<T>> {
        let is_down = result.as_ref().is_err_and(|error| error.is::<Outage>());
        match (std::mem::replace(&mut self.is_down, is_down), &result) {
            (false, Err(error)) if is_down => say(format!("{error}; trying again until it works")),
            (true, Ok(_)) => say("the store works again".into()),
            _ => {}
        }
        if is_down { Ok(None) } else { result.map(Some) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_quote_no_credentials() {
        let message = "403 for AKIA7: <?xml?><Error><Code>SignatureDoesNotMatch</Code>\
            <CanonicalRequest>x-amz-security-token:from-a-role</CanonicalRequest></Error>";
        let secrets = ["AKIA7".to_owned(), String::new()];
        assert_eq!(redacted(message, secrets.into_iter()), "403 for …: SignatureDoesNotMatch");
    }
}
