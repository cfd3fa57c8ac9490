package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"emend/agent/event"
	"emend/agent/model"
	"emend/agent/model/provider"
	"emend/server"
	"emend/server/config"
	"emend/server/transcript"
	"emend/workspace/text"
)

// setup is what the next turn would run with. Where that cannot be known, as before trust, it has only the mode.
func (c *Call) setup(ctx context.Context) server.Status {
	now, _ := c.Service.Turns.Status(ctx, c.Session, c.Choice)
	now.Mode = cmp.Or(now.Mode, c.Choice.Mode, event.Mode(c.Service.Settings().Mode))
	return now
}

func mode(ctx context.Context, c *Call, name string) error {
	mode := event.Mode(name)
	if mode == "" {
		mode = pick(c.setup(ctx).Mode == event.Plan, event.Act, event.Plan)
	} else if mode != event.Plan && mode != event.Act {
		return fmt.Errorf("%q is not a mode; there are plan and act", mode)
	}
	c.Choice.Mode = mode
	c.say(Done, "%s", pick(mode == event.Plan, "Plan mode: Emend only reads.", "Act mode: Emend drafts changes and runs commands."))
	return nil
}

func pickProvider(ctx context.Context, c *Call, name string) (err error) {
	if name == "" {
		models, names := c.Service.Models.List(), model.Services()
		name, err = choose(ctx, c, "Use which provider?", names, slices.Index(names, c.setup(ctx).Provider), func(name string) Choice {
			ready := slices.ContainsFunc(models, func(m server.ModelOption) bool { return m.Provider == name && m.Ready })
			return Choice{Label: name, Detail: pick(ready, "ready", pick(name == "compatible", "needs a base URL", "needs a key"))}
		})
		if err != nil {
			return err
		}
	}
	// The provider brings the model and level that it remembers.
	settings, err := c.Service.Settings().For(name)
	if err != nil {
		return err
	}
	return c.use(ctx, server.Choice{Provider: settings.Provider})
}

// ModelIDs lists the models, for completion.
func ModelIDs(c *Call) (found []server.Completion) {
	for _, m := range c.Service.Models.List() {
		found = append(found, server.Completion{Text: m.Model, Detail: m.Provider})
	}
	return found
}

func pickModel(ctx context.Context, c *Call, id string) error {
	now := c.setup(ctx)
	// A gateway's own name for a model may start with a provider's.
	if settings, bare, err := c.Service.Settings().ForModel(id); id != "" && bare != id && c.option(now.Provider, id).Model == "" {
		if err != nil {
			return err
		}
		if settings.Provider == "compatible" && settings.BaseURL != "" {
			_, _ = c.Service.Models.Discover(ctx, server.Account{Provider: settings.Provider}) // only for the window
		}
		return c.use(ctx, server.Choice{Provider: settings.Provider, Model: bare, Reasoning: "default"})
	}
	// A compatible server's list is also the only word on a model's window.
	if now.Ready && (now.Provider == "compatible" || id == "" && now.Provider != "script") {
		if _, err := c.Service.Models.Discover(ctx, server.Account{Provider: now.Provider}); ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil && id == "" && !errors.Is(err, provider.ErrNoList) {
			c.say(Warning, "this list may be out of date: %v", err)
		}
	}
	models := c.Service.Models.List()
	if id != "" {
		next := server.Choice{Provider: now.Provider, Model: id, Reasoning: "default"}
		// An endpoint of the user's own may serve a model under another provider's name for it.
		if c.option(now.Provider, id).Model == "" && now.Provider != "compatible" {
			if i := slices.IndexFunc(models, func(m server.ModelOption) bool { return m.Model == id }); i >= 0 {
				next.Provider = models[i].Provider
			}
		}
		return c.use(ctx, next)
	}
	slices.SortStableFunc(models, func(a, b server.ModelOption) int { return pick(b.Ready, 1, 0) - pick(a.Ready, 1, 0) })
	inUse := func(m server.ModelOption) bool { return m.Provider == now.Provider && m.Model == now.Model }
	m, err := choose(ctx, c, "Use which model?", models, slices.IndexFunc(models, inUse), func(m server.ModelOption) Choice {
		return Choice{Label: text.Row(m.Model), Detail: m.Provider + ", " + Window(m) + pick(m.Ready, "", ", needs a key") + pick(inUse(m), ", in use", "")}
	})
	if err != nil {
		return err
	}
	level := ""
	if len(m.Levels) > 0 {
		level, _ = pickLevel(ctx, c, m, now.Reasoning) // a dismissed list leaves the default
	}
	return c.use(ctx, server.Choice{Provider: m.Provider, Model: m.Model, Reasoning: cmp.Or(level, "default")})
}

// option returns the zero value for a model that is not listed.
func (c *Call) option(provider, id string) server.ModelOption {
	for _, m := range c.Service.Models.List() {
		if m.Provider == provider && m.Model == id {
			return m
		}
	}
	return server.ModelOption{}
}

func levelNames(c *Call) []server.Completion {
	now := c.setup(context.Background())
	return words(append([]string{"default"}, c.option(now.Provider, now.Model).Levels...)...)(c)
}

func pickLevel(ctx context.Context, c *Call, m server.ModelOption, inUse string) (string, error) {
	levels := append([]string{"default"}, m.Levels...)
	return choose(ctx, c, "How much should it think?", levels, slices.Index(levels, inUse), func(level string) Choice { return Choice{Label: level} })
}

func pickReasoning(ctx context.Context, c *Call, level string) (err error) {
	now := c.setup(ctx)
	if level == "" {
		m := c.option(now.Provider, now.Model)
		if len(m.Levels) == 0 {
			return fmt.Errorf("no reasoning levels are known for %s; name one, as in /reasoning low", ModelName(now))
		}
		if level, err = pickLevel(ctx, c, m, now.Reasoning); err != nil {
			return err
		}
	}
	return c.use(ctx, server.Choice{Provider: now.Provider, Model: now.Model, Reasoning: level})
}

// use checks a choice of model, and takes it for the next turn. In the chat, later sessions start with it too.
func (c *Call) use(ctx context.Context, next server.Choice) error {
	next.Mode, next.Attempts = c.Choice.Mode, c.Choice.Attempts
	status, err := c.Service.Turns.Status(ctx, c.Session, next)
	if err == nil && !status.Ready {
		err = c.askKey(ctx, status.Provider)
	}
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	if c.Kind == Chat && c.lasting(status.Provider) {
		window := c.option(status.Provider, status.Model).ServedWindow()
		err = config.Remember(c.Service.Dirs(), config.Selection{Provider: status.Provider, Model: status.Model, Reasoning: status.Reasoning, Window: window})
	}
	c.Choice, status.Ready = next, true
	c.say(Done, "The next turn uses %s.", ModelName(status))
	return err
}

// lasting reports whether later sessions can use a provider as this one does. They have no script, and a model's name
// means nothing to another compatible server than the one that a flag named.
func (c *Call) lasting(provider string) bool {
	settings, err := c.Service.Settings().For(provider)
	return err == nil && provider != "script" && (provider != "compatible" || !settings.Overridden("baseUrl"))
}

func (c *Call) askKey(ctx context.Context, provider string) error {
	switch provider {
	case "":
		return &server.KeyError{}
	case "compatible":
		return errors.New("the compatible provider needs an address; run `emend setup compatible`")
	case "script":
		return errors.New("the script provider needs a file; start Emend with --script FILE")
	}
	reply, err := c.Front.Ask(ctx, Prompt{Title: "Paste your API key for " + provider, Masked: true})
	if strings.TrimSpace(reply.Text) == "" {
		return cmp.Or[error](err, &server.KeyError{Provider: provider})
	}
	source, err := c.Service.Keys().Set(provider, reply.Text, c.Service.Settings().Address(provider))
	if err == nil {
		c.say(Note, "Saved the key (%s).", source)
	}
	return err
}

// ModelName names the model of the next turn.
func ModelName(s server.Status) string {
	if s.Provider == "" {
		return "none yet; /provider picks one"
	}
	return text.Row(s.Provider + "/" + s.Model + pick(s.Reasoning == "" || s.Reasoning == "default", "", ", reasoning "+s.Reasoning) + pick(s.Ready, "", " (no key)"))
}

// Window describes the size of a model's context window.
func Window(m server.ModelOption) string {
	return pick(m.Guessed, "window unknown", transcript.Tokens(m.Window)+" tokens")
}
