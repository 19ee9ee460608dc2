"""Acts out a documented pipeline: each job in a fresh shallow clone, with real scripts.

Only what the service does between them is stood in for: its cache and its artifacts.
"""

import re
import shutil
import tempfile
from fnmatch import fnmatch
from itertools import product
from pathlib import Path

import yaml

from support.repos import IN_CI, PROJECT, Repo, documented_file

ACTION = yaml.load((PROJECT / "action.yml").read_text(), yaml.BaseLoader)


def combinations(matrix):
    return [dict(zip(matrix, values, strict=True)) for values in product(*matrix.values())]


def copy(source, destination):
    if source.is_dir():
        shutil.copytree(source, destination, dirs_exist_ok=True)
    elif source.exists():
        destination.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, destination)


class Service:
    def __init__(self, origin, home):
        self.origin, self.home, self.number = origin, home, 0
        self.caches = {}

    def pipeline(self, branch="main", lost=()):
        """Gives each job's success, and all that the jobs printed."""
        self.number += 1
        self.branch, self.lost, self.artifacts, self.printed = branch, lost, {}, ""
        return self.run_jobs(), self.printed

    def folder(self):
        return Path(tempfile.mkdtemp(dir=self.home))

    def clone(self, depth):
        job = Repo(self.folder())
        options = [f"--depth={depth}"] if int(depth) else []
        job.git("clone", *options, "--branch", self.branch, self.origin.path.as_uri(), ".")
        return job

    def kept(self, path):
        copy(path, (kept := self.folder()) / "content")
        return kept / "content"

    def shell(self, job, script, env):
        if "pip install" in script:  # the tests' own environment has it all
            return True
        done = job.run("bash", "-eo", "pipefail", "-c", script, env=env, status=None)
        self.printed += done.output
        return done.status == 0


class GitHub(Service):
    def run_jobs(self):
        text = documented_file(IN_CI, ".github/workflows/evals.yml")
        self.workflow, succeeded = yaml.load(text, yaml.BaseLoader), {}
        for name, job in self.workflow["jobs"].items():
            self.needs_passed = succeeded.get(job.get("needs"), True)
            if self.holds(job.get("if", ""), self.needs_passed):
                matrix = combinations(job.get("strategy", {}).get("matrix", {}))
                succeeded[name] = False not in [self.job(job["steps"], one) for one in matrix]
        return succeeded

    def holds(self, condition, so_far):
        if "needs.run.result != 'success'" in condition:
            return so_far and not self.needs_passed
        is_push = "== 'push'" not in condition or self.branch == "main"
        return is_push and (so_far or "!cancelled()" in condition)

    def job(self, steps, matrix):
        if tuple(matrix.values()) in self.lost:
            return False
        values = {
            "github.ref": "refs/heads/main" if self.branch == "main" else "refs/pull/1/merge",
            "github.run_id": str(self.number),
            "github.run_attempt": "1",
            **{f"env.{name}": value for name, value in self.workflow["env"].items()},
            **{f"matrix.{name}": value for name, value in matrix.items()},
        }
        checkout, *rest = steps
        return self.steps(self.clone(checkout["with"].get("fetch-depth", 1)), rest, values)

    def steps(self, job, steps, values):
        def filled(fields):
            return {
                name: re.sub(r"\$\{\{ (\S+) }}", lambda match: values[match[1]], text)
                for name, text in fields.items()
            }

        so_far = True
        for step in (step for step in steps if self.holds(step.get("if", ""), so_far)):
            if "run" in step:
                env = self.workflow["env"] | self.runner() | filled(step.get("env", {}))
                so_far &= self.shell(job, step["run"], env)
            else:
                so_far &= self.action(job, step["uses"].partition("@")[0], filled(step["with"]))
        return so_far

    def runner(self):
        launcher = self.home / "skewguard/bin/skewguard"
        copy(Path(shutil.which("skewguard")), launcher)
        return {"RUNNER_TEMP": str(self.home), "GITHUB_STEP_SUMMARY": str(self.home / "summary")}

    def action(self, job, name, inputs):
        path = job.path / inputs.get("path", "")
        if name == "OWNER/skewguard":
            given = {key: inputs.get(key, one["default"]) for key, one in ACTION["inputs"].items()}
            values = {f"inputs.{key}": value for key, value in given.items()}
            return self.steps(job, ACTION["runs"]["steps"], values)
        if name == "actions/cache/save":
            self.caches[inputs["key"]] = self.kept(path)
        elif name == "actions/cache/restore":
            starts = inputs["restore-keys"].split()
            keys = [key for one in starts for key in reversed(self.caches) if key.startswith(one)]
            for key in keys[:1]:
                copy(self.caches[key], path)
        elif name == "actions/upload-artifact":
            self.artifacts[inputs["name"]] = self.kept(path)
        else:
            for own in (own for own in self.artifacts if fnmatch(own, inputs["pattern"])):
                copy(self.artifacts[own], path)
        return True


class GitLab(Service):
    def run_jobs(self):
        pipeline, succeeded = yaml.safe_load(documented_file(IN_CI, ".gitlab-ci.yml", -1)), {}
        self.env = pipeline["variables"] | {"CI_MERGE_REQUEST_IID": "1" * (self.branch != "main")}
        self.env["CI_MERGE_REQUEST_DIFF_BASE_SHA"] = "origin/main"
        for stage in pipeline["stages"]:
            earlier, so_far = dict(self.artifacts), all(succeeded.values())
            for name, job in pipeline.items():
                if "stage" in job and job["stage"] == stage and self.holds(job, so_far):
                    (matrix,) = job.get("parallel", {}).get("matrix", [{}])
                    done = [self.job(job, one, earlier) for one in combinations(matrix)]
                    succeeded[name] = all(done)
        return succeeded

    def holds(self, job, so_far):
        rules = job.get("rules")
        applies = not rules or ("MERGE_REQUEST" in rules[0]["if"]) == (self.branch != "main")
        return applies and (so_far or job.get("when") == "always")

    def job(self, job, matrix, artifacts):
        if tuple(value.removesuffix("/3") for value in matrix.values()) in self.lost:
            return False
        clone = self.clone(job.get("variables", {}).get("GIT_DEPTH", 1))
        caches = {
            cache["key"].replace("$CI_COMMIT_REF_SLUG", self.branch): cache
            for cache in job.get("cache", ())
        }
        for key, cache in caches.items():
            if cache["policy"] == "pull" and key in self.caches:
                copy(self.caches[key], clone.path / cache["paths"][0])
        for kept, path in artifacts.items():
            copy(kept, clone.path / path)
        is_fine = self.shell(clone, "\n".join(job["script"]), self.env | matrix)
        for key, cache in caches.items():
            if cache["policy"] == "push" and (is_fine or cache.get("when") == "always"):
                self.caches[key] = self.kept(clone.path / cache["paths"][0])
        for path in job.get("artifacts", {}).get("paths", ()):
            self.artifacts[self.kept(clone.path / path)] = path
        return is_fine
