"""The samples' libraries. Java's and Ruby's are Debian's, so that no registry of theirs is needed."""

import re
import subprocess
from pathlib import Path

MAVEN_REPOSITORY = Path("/usr/share/maven-repo")
_PACK_GEMS = """
waiting = ARGV.dup
while name = waiting.pop
  spec, file = Gem::Specification.find_by_name(name), File.expand_path("#{name}.gem")
  waiting += spec.runtime_dependencies.map(&:name)
  Dir.chdir(spec.full_gem_path) do
    spec.files = Dir["**/*"].select { |path| File.file?(path) }
    Gem::Package.build(spec, true, false, file)
  end
  File.rename(file, spec.file_name)
end
"""


def with_plugin_versions(text):
    """Each release of Debian has one version of a Maven plugin, which stands in for `@its-name@`."""

    def version(found):
        folders = list(MAVEN_REPOSITORY.glob(f"org/apache/maven/plugins/{found[1]}/[0-9]*"))
        assert folders, f"Debian's {found[1]} is not installed. `make test-slow` installs it."
        return folders[0].name

    return text and re.sub(r"@(maven-\w+-plugin)@", version, text)


def cache_gems(folder, names):
    """As `bundle cache` would, from the installed gems."""
    cache = folder / "vendor/cache"
    cache.mkdir(parents=True)
    subprocess.run(["ruby", "-rrubygems/package", "-e", _PACK_GEMS, *names], cwd=cache, check=True)
