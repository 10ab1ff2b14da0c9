package engine

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/util/validation/field"

	kyvernov1 "github.com/pedalion/pedalion/api/kyverno/v1"
	"github.com/pedalion/pedalion/internal/engine/attestor"
	"github.com/pedalion/pedalion/internal/engine/jmespath"
	"github.com/pedalion/pedalion/internal/engine/manifest"
)

// DryRunner tells what the API server would store if an object were created.
type DryRunner interface {
	DryRun(ctx context.Context, from Origin, object map[string]any) (map[string]any, error)
}

// manifestValidator passes an object that carries a signed copy of itself.
type manifestValidator struct {
	check *manifest.Check
	path  *field.Path
}

func (c *compiler) manifestValidator(spec *kyvernov1.Manifests, path *field.Path) validator {
	return &manifestValidator{check: keep(manifest.Compile(spec, path))(c), path: path}
}

func (v *manifestValidator) validate(e *Evaluation, _ jmespath.Scope, object map[string]any) Verdict {
	switch {
	case object == nil:
		return Verdict{}
	case e.request.DryRun:
		// The rule's own dry run of the signed copy, which has no signature, comes back here.
		return Verdict{Status: Pass, Message: "allowed because of DryRun request"}
	case e.engine.Images == nil:
		return errorf("signature verification is not available here")
	}
	ctx := e.runtime.Context
	request := manifest.Request{
		Object: object, Verifier: e.engine.Images, Access: attestor.Access{Namespace: e.origin.Namespace},
	}
	if e.engine.DryRuns != nil {
		request.DryRun = func(trial map[string]any) (map[string]any, error) {
			return e.engine.DryRuns.DryRun(ctx, e.origin, trial)
		}
	}
	message, err := v.check.Verify(ctx, request)
	switch {
	case errors.Is(err, attestor.ErrUnavailable):
		return errorf("%v", err)
	case err != nil:
		return Verdict{Status: Fail, Message: err.Error(), Detail: &Detail{Source: v.path}}
	}
	return Verdict{Status: Pass, Message: message}
}
