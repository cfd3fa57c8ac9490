package server

import (
	"errors"
	"fmt"

	"emend/server/config"
)

// ErrUntrusted means that the user has not let Emend read the workspace.
var ErrUntrusted = errors.New("this folder is not trusted")

// TrustQuestion says what trusting a folder means, for every front end that asks.
const TrustQuestion = "Emend will read its files, send them to your model provider, and run its code in a sandbox."

// Trusted reports whether the workspace may be read.
func (s *Service) Trusted() bool { return s.requireTrust(s.Settings()) == nil }

// Trust records the user's trust in the workspace.
func (s *Service) Trust() error { return s.dirs.Trust(s.root) }

func (s *Service) requireTrust(settings config.Settings) error {
	if settings.Trust {
		return nil
	}
	trusted, err := s.dirs.Trusted(s.root)
	if err == nil && !trusted {
		err = fmt.Errorf("%w: %s. Run `emend trust` there, or pass --trust for one run", ErrUntrusted, s.root)
	}
	return err
}
