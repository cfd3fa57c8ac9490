//go:build unix

package relocated

import (
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"emend/sandbox"
	"emend/sandbox/internal/layout"
	"emend/sandbox/internal/mounts"
	"emend/sandbox/internal/supervised"
)

// variables returns the layout's variables, with each path as commands must name it.
func variables(l *layout.Layout, standIns *mounts.StandIns, spec sandbox.Spec, tmp string, network bool) (env []string) {
	home := l.Plan.Folder("home")
	java := "-Duser.home=" + optionQuote(home) + " -Djava.io.tmpdir=" + optionQuote(tmp) // it asks no variable for either
	if runtime.GOOS == "darwin" && !network {
		java += " -Djava.net.preferIPv4Stack=true" // Seatbelt does not know the loopback in IPv6's form of an IPv4 address
	}
	// Go's own settings may name its cache, which no link would then move.
	implied := []string{"GOCACHE=" + l.Home.Path("$GOCACHE")}
	// Git stops at a file that it may not read, as one is that names a credential helper.
	if system := l.Git.System; l.Git.Apple != "" || system != "" && l.Plan.Hides(system) {
		implied = append(implied, "GIT_CONFIG_NOSYSTEM=1")
	} else if system != "" {
		implied = append(implied, "GIT_CONFIG_SYSTEM="+system)
	}
	for _, entry := range append(implied, l.Environ(network)...) {
		name, value, _ := strings.Cut(entry, "=")
		parts := strings.Split(value, ":")
		for i, part := range parts {
			switch {
			case !filepath.IsAbs(part):
				parts[i] = strings.ReplaceAll(part, spec.Workspace+"/", spec.Shadow+"/")
			case name == "PATH":
				parts[i] = standIns.Reachable(part)
			default:
				parts[i] = standIns.Path(part)
			}
		}
		if value = strings.Join(parts, ":"); name == "JAVA_TOOL_OPTIONS" {
			java += " " + value
		}
		env = append(env, name+"="+value)
	}
	if runtime.GOOS == "darwin" { // for Apple's frameworks, the stubs of the developer tools in /usr/bin, and zsh
		env = append(env, "CFFIXED_USER_HOME="+home, "xcrun_db="+filepath.Join(tmp, "xcrun_db"), "TMPPREFIX="+filepath.Join(tmp, "zsh"))
	}
	return slices.Concat(env, ceilings(spec, env), []string{"HOME=" + home, "TMPDIR=" + tmp, "TMP=" + tmp, "TEMP=" + tmp, "JAVA_TOOL_OPTIONS=" + java, "SHELL=" + supervised.Shell()})
}

// optionQuote quotes a word in a variable of options, as both Java and Python's shlex read it.
func optionQuote(s string) string { return `"` + strings.ReplaceAll(s, `"`, `"'"'"`) + `"` }
