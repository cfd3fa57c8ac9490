// Package host runs commands with no confinement: in the shadow when there is no sandbox, and in
// the real folder when the user has approved that. It still owns every process that they start.
package host

import (
	"emend/sandbox"
)

type backend struct{ settings sandbox.Settings }

// New returns the back end called "none". Commands run in Spec.Shadow, with the user's own
// environment less s.Drop.
func New(s sandbox.Settings) sandbox.Backend { return backend{s} }

func (backend) Info() sandbox.Info { return sandbox.Info{Name: sandbox.None, Shell: shell()} }
