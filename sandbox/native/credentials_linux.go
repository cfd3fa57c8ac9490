package native

import (
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"emend/sandbox/internal/environ"
	"emend/sandbox/internal/mounts"
)

// credentials lie inside folders that commands see, or would if PATH or a variable led there.
var credentials = strings.Fields(`
	$CARGO_HOME/credentials $CARGO_HOME/credentials.toml .gem/credentials $XDG_DATA_HOME/gem/credentials $GEM_HOME/credentials
	.m2/settings-security.xml .m2/.develocity .m2/.gradle-enterprise $GRADLE_USER_HOME/develocity $GRADLE_USER_HOME/enterprise
	$GRADLE_USER_HOME/daemon $GRADLE_USER_HOME/init.gradle $GRADLE_USER_HOME/init.gradle.kts $GRADLE_USER_HOME/init.d
	$XDG_DATA_HOME/uv/credentials .pub-cache/credentials.json $NPM_CONFIG_CACHE/_logs
	.ssh .gnupg .aws .azure .kube .docker/config.json .netrc .git-credentials .pypirc $XDG_CONFIG_HOME/gcloud $XDG_CONFIG_HOME/gh`)

// settings name mirrors and versions, without which the caches are of no use, and may hold logins.
var settings = strings.Fields(`
	.gitconfig $XDG_CONFIG_HOME/git/config $XDG_CONFIG_HOME/git/ignore $GOENV $CARGO_HOME/config.toml $CARGO_HOME/config
	.npmrc $NPM_CONFIG_USERCONFIG .yarnrc .yarnrc.yml $XDG_CONFIG_HOME/pnpm/rc
	$XDG_CONFIG_HOME/pip/pip.conf .pip/pip.conf $PIP_CONFIG_FILE $XDG_CONFIG_HOME/uv/uv.toml $XDG_CONFIG_HOME/pypoetry/config.toml .condarc
	.m2/settings.xml $GRADLE_USER_HOME/gradle.properties .gemrc
	.tool-versions .python-version .nvmrc $XDG_CONFIG_HOME/mise/config.toml
	/etc/environment /etc/gitconfig /etc/npmrc /usr/etc/npmrc /usr/local/etc/npmrc /etc/pip.conf /etc/uv/uv.toml`)

func (l *layout) hideCredentials() (err error) {
	paths := slices.Clone(credentials)
	cleaned := slices.Clone(settings)
	for _, m := range l.plan.Mounts {
		if (m.Kind == mounts.Overlay || m.Kind == mounts.ReadOnly) && !packaged(m.Source) && !mounts.Within(m.Target, l.spec.Workspace) {
			paths = append(paths, filepath.Join(m.Source, ".env"))
			for _, name := range []string{"etc/npmrc", "pip.conf", ".condarc"} {
				cleaned = append(cleaned, filepath.Join(m.Source, name))
			}
		}
	}
	for _, path := range paths {
		if path = l.expand(path); path != "" {
			err = errors.Join(err, l.plan.Hide(path))
		}
	}
	for _, path := range cleaned {
		if path = l.expand(path); path != "" && !mounts.Within(path, l.spec.Workspace) {
			err = errors.Join(err, l.plan.Substitute(path, withoutLogins))
		}
	}
	return err
}

var (
	mavenLogins = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?is)<servers>.*?</servers>|<[\w.-]*(?:pass|token|secret|key)[\w.-]*>[^<]*</[\w.-]+>`)
	})
	// A name, then = or a colon or, as yarn writes it, a space and a quote.
	assignment = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\s*([^\s\[<][^=]*?)\s*(?:=|: | ")|^[\w.-]+:`) })
)

// withoutLogins removes from a settings file each setting that is named like a credential, and
// the logins in URLs. Signing goes too, as it would fail without its key.
func withoutLogins(data []byte) []byte {
	if slices.Contains(data, 0) {
		return nil // UTF-16, which these tools do not read, and in which a login would go unseen
	}
	var kept strings.Builder
	var inList, inString, continued bool // within a dropped value of several lines
	for line := range strings.Lines(mavenLogins().ReplaceAllString(string(data), "")) {
		text := strings.TrimSpace(line)
		if !inList && !inString && !continued && !setsLogin(text) {
			kept.WriteString(environ.StripLogins(line))
			continue
		}
		inList = strings.HasSuffix(text, "[") || inList && !strings.HasSuffix(text, "]")
		inString = inString != (strings.Count(text, `"""`)+strings.Count(text, "'''") == 1)
		continued = strings.HasSuffix(text, `\`)
	}
	return []byte(kept.String())
}

func setsLogin(line string) bool {
	name := assignment().FindStringSubmatch(line)
	if name == nil {
		return false
	}
	inlineTable := strings.Contains(line, "{") && environ.SecretName(line)
	return inlineTable || environ.SecretName(name[0]) || strings.EqualFold(name[1], "gpgsign")
}
