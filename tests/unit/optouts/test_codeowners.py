"""Each rule that GitHub's and GitLab's documentation give an example of."""

import pytest

from skewguard.optouts import codeowners


@pytest.mark.parametrize(
    ("text", "path", "owners"),
    [
        ("* @a @b", ".x/y.z", "@a @b"),
        ("* @a\n*.js @b #a comment @c", "src/x.js", "@b"),
        ("*.go docs@example.com", "x.go", "docs@example.com"),
        ("*.txt @org/team", "a/x.txt", "@org/team"),
        ("/build/logs/ @a", "build/logs/deep/x", "@a"),
        ("/build/logs/ @a", "src/build/logs/x", ""),
        ("docs/* @a", "docs/start.md", "@a"),
        ("docs/* @a", "docs/build/trouble.md", ""),
        ("docs/* @a", "src/docs/start.md", ""),
        ("apps/ @a", "deep/apps/x/y", "@a"),
        ("apps/ @a", "apps", ""),
        ("**/logs @a", "deeply/nested/logs/x", "@a"),
        ("**/logs @a", "logs/x", "@a"),
        ("/apps/ @a\n/apps/github", "apps/github/x", ""),
        ("/apps/ @a\n/apps/github", "apps/other/x", "@a"),
        ("/apps/ @a\n/apps/github @b", "apps/github/x", "@b"),
        ("/Docs/ @a", "docs/x", ""),
        ("* @a\n!x @b\n[xy] @c\n\\#x @d", "x", "@a"),
        ("* @a\nx not-an-owner", "x", "@a"),
        ("/a\\ b/ @a\r\n", "a b/x", "@a"),
    ],
)
def test_github(text, path, owners):
    assert codeowners.github(text)(path) == tuple(owners.split())


SECTIONS = "* @admin\n[One]\nREADME.md @a @b\ninternal/README.md @d\n[Two]\nREADME.md @c"
DEFAULTS = "[Docs][2] @docs\ndocs/\n*.txt\n[Data] @data @x\nmodel/db/\nmodel/db/setup.md @docs"


@pytest.mark.parametrize(
    ("text", "path", "owners"),
    [
        (SECTIONS, "README.md", "@admin @a @b @c"),
        (SECTIONS, "internal/README.md", "@admin @d @c"),
        (DEFAULTS, "docs/x", "@docs"),
        (DEFAULTS, "model/db/x", "@data @x"),
        (DEFAULTS, "model/db/setup.md", "@docs"),
        ("* @all\n" + DEFAULTS, "model/db/CHANGELOG.txt", "@all @docs @data @x"),
        ("^[Go]\n*.go @a", "x.go", ""),
        ("^[Go]\n*.go @a\n[GO]\n*.mod @b", "x.go", "@a"),
        ("[Docs]\n*.md @a\n[Other]\n[DOCS]\nREADME.md @b", "README.md", "@b"),
        ("*.md @a\nterms.md @b", "terms.md", "@b"),
        (
            "LICENSE @a legal@example.com @g/nested/sub @@maintainer",
            "LICENSE",
            "@a legal@example.com @g/nested/sub @@maintainer",
        ),
        ("/README.md @a", "docs/README.md", ""),
        ("internal/README.md @a", "docs/api/internal/README.md", "@a"),
        ("/docs/ @a\n/docs/* @b", "docs/x", "@b"),
        ("/docs/ @a\n/docs/* @b", "docs/api/x", "@a"),
        ("/docs @a", "docs/x", ""),
        ("/docs/index.* @a", "docs/index.xml", "@a"),
        ("/docs/*spec* @a", "docs/runtime.spec", "@a"),
        ("/docs/*/README.md @a", "docs/api/README.md", "@a"),
        ("/docs/**/index.md @a", "docs/index.md", "@a"),
        ("/docs/**/index.md @a", "docs/api/graphql/index.md", "@a"),
        ("* @a", ".gitignore", "@a"),
        ("x @a # also @b", "x", "@a @b"),
        ("* @a\n!pom.xml", "pom.xml", ""),
        ("* @a\n[Ruby]\n*.rb @b\n!/config/**/*.rb", "config/x.rb", "@a"),
        ("* @a\n!*.rb  # all Ruby\n/special/*.rb @b", "special/x.rb", ""),
        ("* @a\n!**/generated/", "src/generated/x", ""),
        ("path\\ with\\ spaces/*.md @a", "path with spaces/x.md", "@a"),
        ("folder with spaces/*.md @a", "folder", "@a"),
        ("* @a\n[Section name\ndocs/ @b", "docs/x", "@b"),
        ("[Docs]\ndocs/**/* @a\n[Section name\ndocs/ @b", "docs/x", "@b"),
        ("/path/* @a no_at_sign @b", "path/x", "@a @b"),
    ],
)
def test_gitlab(text, path, owners):
    assert codeowners.gitlab(text)(path) == tuple(owners.split())


@pytest.mark.parametrize(
    ("files", "owners"),
    [
        ({".github/CODEOWNERS": "* @first"}, ["@first"]),
        ({"docs/CODEOWNERS": "* @later"}, ["@org/safety"]),
        ({".gitlab/CODEOWNERS": "* @later"}, ["@org/safety"]),
        ({"CODEOWNERS": "* @a\n[Safety] @b\n.skewguard/"}, ["@a", "@b"]),
        ({"CODEOWNERS": "* @a # @b", ".gitlab-ci.yml": "a: b"}, ["@a", "@b"]),
        ({"CODEOWNERS": "* @a\n" + "#" * 3_000_000}, []),
    ],
)
def test_which_file_and_whose_rules_apply(repo, files, owners):
    for name, text in {**files, "ci.sh": "litmus run --no-fail-on-skew"}.items():
        repo.write(name, text)
    assert repo.json("check", status=1).json["findings"][0]["owners"] == owners
