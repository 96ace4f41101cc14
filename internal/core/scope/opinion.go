package scope

import (
	"path/filepath"
	"time"

	"github.com/extlock/extlock/internal/source/opinion"
	"github.com/extlock/extlock/internal/source/web"
)

// modelTimeout is longer than other services get, since a model says nothing until its answer is whole.
const modelTimeout = 2 * time.Minute

// checkOpinion refuses a second opinion that could not be had, before anything is fetched for it.
func (s *Shared) checkOpinion() error {
	model := s.User.Config.SecondOpinion
	switch {
	case !s.SecondOpinion:
	case model.URL == "" || model.Model == "":
		return Usagef("--second-opinion needs url and model under [second_opinion] in %s", s.User.ManifestPath())
	case model.KeyEnv != "" && s.Env.Get(model.KeyEnv) == "" && !s.Offline:
		// The setting is not repeated, since someone may have put the key itself there.
		return Usagef("the variable that second_opinion.key_env names is not set")
	}
	return nil
}

// OpinionReader asks the model that the user or the system has chosen.
func (s *Shared) OpinionReader() *opinion.Reader {
	n, settings := &s.network, s.User.Config
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.opinion != nil {
		return n.opinion
	}
	options := web.Options{Env: s.Env, Offline: s.Offline, Timeout: modelTimeout, UserAgent: s.userAgent(), Limits: settings.Limits}
	if settings.IsSet("timeout") {
		options.Timeout = settings.Timeout
	}
	model := settings.SecondOpinion
	n.opinion = &opinion.Reader{
		URL: model.URL, Model: model.Model, Cache: filepath.Join(s.Dirs.Cache, "opinions"), Client: web.New(options),
	}
	if model.KeyEnv != "" {
		n.opinion.Key = s.Env.Get(model.KeyEnv)
		s.Conceal(n.opinion.Key)
	}
	return n.opinion
}
