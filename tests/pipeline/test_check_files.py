"""Which files a repair can't change without a person's yes."""

import pytest

from pipeline.check_files import weakens_checks

TESTS = [
    "tests/test_cart.py",
    "test_cart.py",
    "cart_test.go",
    "src/cart.test.ts",
    "src/cart.spec.js",
    "tests.py",
    "src/__tests__/cart.js",
    "spec/cart_spec.rb",
    "src/test/java/Cart.java",
    "CartTests.cs",
    "e2e/login.ts",
    "Shop.Tests/Cart.cs",
    "pkg/testdata/in.json",
    "src/__snapshots__/cart.snap",
    "features/cart.feature",
    "integration-tests/run.sh",
    "script/test",
    "cart.cy.ts",
]
SETTINGS = [
    "pyproject.toml",
    "setup.cfg",
    "tox.ini",
    "pytest.ini",
    "conftest.py",
    "app/conftest.py",
    ".flake8",
    "ruff.toml",
    ".ruff.toml",
    "mypy.ini",
    ".pylintrc",
    ".coveragerc",
    ".pre-commit-config.yaml",
    "package.json",
    ".eslintrc.json",
    ".eslintignore",
    "eslint.config.mjs",
    "jest.config.js",
    "web/tsconfig.json",
    ".prettierrc",
    ".golangci.yml",
    "clippy.toml",
    "Cargo.toml",
    ".rubocop.yml",
    "phpunit.xml.dist",
    "pom.xml",
    "build.gradle.kts",
    "Makefile",
    ".circleci/config.yml",
    "scripts/lint.sh",
    "scripts/check.py",
    ".yamllint",
    "vitest.config.ts",
]
CODE = [
    "app.py",
    "src/cart.ts",
    "README.md",
    "src/latest.py",
    "contest/rules.go",
    "src/linter.py",
    "src/Majestic.java",
    "docs/coverage.md",
    "inspect.py",
    "uv.lock",
    "attestation.rs",
]


@pytest.mark.parametrize("path", TESTS)
def test_a_test_counts_only_if_it_was_there(path):
    assert weakens_checks(path, is_new=False)
    assert not weakens_checks(path, is_new=True)


@pytest.mark.parametrize("path", SETTINGS)
def test_a_setting_counts_even_if_it_is_new(path):
    assert weakens_checks(path, is_new=True)


@pytest.mark.parametrize("path", CODE)
def test_other_files_do_not_count(path):
    assert not weakens_checks(path, is_new=False)
