package verification_test

import (
	"os/exec"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"emend/sandbox"
	"emend/test/harness"
	"emend/test/testenv"
)

// confinement names the sandbox that a test's tasks run in.
func confinement(t testing.TB) string {
	if strings.Contains(t.Name(), "UnderLandlock") {
		return sandbox.Landlock
	}
	return sandbox.Native
}

// confined puts a run of Emend on the machine that the test's name asks for.
func (p project) confined(cmd *exec.Cmd) *exec.Cmd {
	if confinement(p.T) != sandbox.Landlock {
		return cmd
	}
	testenv.Landlock(p.T)
	if strings.Contains(p.T.Name(), "/ABI_4/") {
		cmd.Env = append([]string{"EMEND_LANDLOCK_ABI=4"}, cmd.Env...)
	}
	return testenv.WithoutUserNamespaces(p.T, cmd)
}

func runAgain(t *testing.T, tests ...func(*testing.T)) {
	for _, test := range tests {
		_, name, _ := strings.Cut(runtime.FuncForPC(reflect.ValueOf(test).Pointer()).Name(), ".Test")
		t.Run(name, test)
	}
}

func TestNodeUnderLandlock(t *testing.T) {
	t.Parallel()
	t.Run("ABI 4", func(t *testing.T) { runAgain(t, TestNodesOwnRunner) })
}

func TestPackagesUnderLandlock(t *testing.T) {
	t.Parallel()
	runAgain(t, TestASubmittedChecksEditWithinAPackageDoesNotHelpTheSuite)
}

func TestALanguageServerUnderLandlock(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	till, steps := harness.Till(t)
	p := project{till}
	p.task(steps, "--no-verify").Want(0)
	p.Run("diff", "--list").Want(0, "error: till.go:3: "+harness.TillError, "error: use.go:3: "+harness.TillErrorElsewhere)
}

// Each ecosystem gets the verdicts that it gets under bubblewrap, on this kernel and on Ubuntu 24.04's.
func TestEcosystemsUnderLandlock(t *testing.T) {
	testenv.Slow(t)
	for _, abi := range []string{"newest", "ABI 4"} {
		t.Run(abi, func(t *testing.T) {
			runAgain(t,
				TestAGoWorkspace, TestAGoModuleThatIsTestedByAnInnerOne, TestARustWorkspace, TestARustFixOfACrashIsProven,
				TestMavenModules, TestGradleModules, TestDotnet, TestMeson, TestAProgramThatIsNotIgnoredIsBuiltAgain,
				TestCMake, TestCTestAloneDoesNotRunAnOldBuild, TestCMakeTestsThatOnlyTheirOwnTargetBuilds, TestACMakeBuildThatIsNotIgnored,
				TestACTestPatternThatMatchesNothingIsNoPass, TestCMakeTestsThatNoUsualTargetBuilds,
				TestNodeProjects, TestNodesOwnRunner, TestNodeTestsOfAnIgnoredBuild, TestAnOldNodeBuildThatNoScriptRenewsIsNoPass,
				TestARenamedTypeIsChecked, TestAPnpmWorkspaceWithAnOldFailure, TestADependencyInstalledInTheSandbox,
				TestUnittestProject, TestPytestProjectWithAFileThatNeverLoads, TestDjangoProject, TestADjangoAppWithASiteForItsTests,
				TestDoctestsThatOnlyToxAsksFor, TestASourceLayoutThatOnlyToxInstalls, TestUVProject, TestPoetryProject,
				TestRubyProjects, TestPHPProject,
			)
		})
	}
}
