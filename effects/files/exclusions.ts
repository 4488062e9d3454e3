// What is never recorded unless it is tracked, and so is never overwritten or deleted.

/** Where a change is prepared before it is moved into place. */
export const STAGING = ".weft-staging";

/** Git is told these as ignore rules, so that it does not even walk them. */
export const NEVER_WALKED = ["node_modules", "site-packages", `/${STAGING}`];

const DEPENDENCIES = /(^|\/)(node_modules|site-packages)(\/|$)/;
const PYTHON_ENVIRONMENT = /^(.+\/)(pyvenv\.cfg$|conda-meta\/)/;
const SECRET =
  /(^|\/)(\.env(\.[^/]*)?|[^/]+\.env|id_(rsa|dsa|ecdsa|ed25519)(_[^/.]*)?|[^/]+\.(pem|key|p12|pfx|jks|ppk))$/i;
const TEMPLATE = /\.(example|sample|template|dist)(\.env)?$/i;
const CACHE =
  /(^|\/)(node_modules|site-packages|__pycache__|\.?venv|\.[\w-]*cache|\.tox|\.nox|\.gradle|\.turbo|\.nyc_output|\.DS_Store|\.coverage|[^/]*\.(pyc|tsbuildinfo))(\/|$)/;

export const isDependency = (path: string): boolean => DEPENDENCIES.test(path);

export const isSecret = (path: string): boolean => SECRET.test(path) && !TEMPLATE.test(path);

/** Whether tools make it again by themselves, so that it is worth neither naming nor keeping. */
export const isCache = (path: string): boolean => CACHE.test(path);

/** The Python environment that this file marks, as a folder. */
export const environmentOf = (path: string): string | undefined => PYTHON_ENVIRONMENT.exec(path)?.[1];
