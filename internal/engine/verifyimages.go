package engine

import (
	"slices"
	"strings"

	kyvernov1 "github.com/pedalion/pedalion/api/kyverno/v1"
	"github.com/pedalion/pedalion/internal/engine/attestor"
	"github.com/pedalion/pedalion/internal/engine/document"
	"github.com/pedalion/pedalion/internal/engine/imageref"
	"github.com/pedalion/pedalion/internal/engine/jmespath"
	"github.com/pedalion/pedalion/internal/engine/verifyimage"
)

// ImageVerifier checks signatures and attestations, of images and of manifests.
type ImageVerifier = attestor.Verifier

var imageStatuses = map[verifyimage.Status]Status{
	verifyimage.Skipped:   Skip,
	verifyimage.Verified:  Pass,
	verifyimage.Undecided: Error,
	verifyimage.Rejected:  Fail,
}

// VerifyImages runs the verifyImages rules among rules, and gives one result for each. Except in a scan,
// Object then returns the object with its images pinned and the record of what was verified.
func (e *Evaluation) VerifyImages(rules []*Rule) []Result {
	var (
		results []Result
		decided *Program
		record  = verifyimage.Record{}
	)
	for _, rule := range rules {
		if rule.Type != VerifyImages || rule.Program == decided {
			continue
		}
		// An override that cannot be read leaves the strictest action, which is the safe one here.
		action, _ := e.action(rule)
		pinned := e.object
		result := e.runOnImages(rule, action, func(scope jmespath.Scope, images []imageref.Found) (verdict Verdict) {
			verdict, pinned = e.verifyAndPin(scope, images, record)
			return verdict
		})
		if e.request.Source != Scan {
			e.show(pinned)
		}
		if result.given() {
			results = append(results, result)
		}
		if rule.Program.Spec.ApplyRules == kyvernov1.ApplyOne && result.decisive() {
			decided = rule.Program
		}
	}
	if len(record) > 0 && e.request.Source != Scan {
		e.show(record.WriteTo(e.object, e.request.Namespace, e.engine.Images.Seal))
	}
	return results
}

// runOnImages runs a rule on the images that its entries name. If there is none, nothing of the rule is evaluated.
func (e *Evaluation) runOnImages(
	rule *Rule, action kyvernov1.FailureAction, judge func(jmespath.Scope, []imageref.Found) Verdict,
) Result {
	if e.object == nil {
		return Result{}
	}
	if rule.Err != nil {
		return e.run(rule, action, nil)
	}
	found, err := e.findImages(rule.images, e.object)
	images := slices.DeleteFunc(slices.Clone(found), func(f imageref.Found) bool {
		return len(rule.images.covering(f.Image)) == 0
	})
	if err == nil && len(images) == 0 {
		return Result{}
	}
	if len(rule.images.extractors) > 0 {
		builtIn, _ := e.imagesVariable()
		defer func(before *loaded) { e.images = before }(e.images)
		e.images = &loaded{value: document.Merge(builtIn, imageref.Variable(found))}
	}
	return e.run(rule, action, func(e *Evaluation, scope jmespath.Scope) Verdict {
		switch exceptions := e.applying(scope); {
		case len(exceptions) > 0:
			return excepted(exceptions)
		case err != nil:
			// Not an error: under the failure policy Ignore, one malformed image would let the others in unverified.
			return Verdict{Status: Fail, Message: "failed to extract images: " + err.Error()}
		case e.engine.Images == nil:
			return errorf("image verification is not available here")
		}
		return judge(scope, images)
	})
}

// verifyAndPin judges the images and notes them in record. It returns the object with its images pinned.
func (e *Evaluation) verifyAndPin(scope jmespath.Scope, images []imageref.Found, record verifyimage.Record) (
	Verdict, map[string]any,
) {
	object := e.object
	outcomes, err := e.judgeImages(scope, images)
	if err != nil {
		return errorf("%v", err), object
	}
	var pinned bool
	for i, found := range images {
		image := found.Image
		if outcomes[i].Pin != "" && !found.Rewritten {
			image.Digest = outcomes[i].Pin
			object, pinned = found.Replace(object, image.String()), true
		}
		record.Set(e.recordedPolicy(), e.rule.Name, image.Reference(), outcomes[i].Status)
	}
	verdict := worstImages(outcomes)
	if !verdict.given() && pinned {
		verdict = Verdict{Status: Pass, Message: "mutated image digest"}
	}
	return verdict, object
}

// judgeImages returns an outcome for each image. One that was admitted before has no Entry and no Message.
func (e *Evaluation) judgeImages(scope jmespath.Scope, images []imageref.Found) ([]verifyimage.Outcome, error) {
	outcomes := make([]verifyimage.Outcome, len(images))
	var fresh []imageref.Image
	before := e.admittedBefore()
	for i, found := range images {
		if outcomes[i].Status = before(found); outcomes[i].Status == verifyimage.Unjudged {
			fresh = append(fresh, found.Image)
		}
	}
	if len(fresh) == 0 {
		return outcomes, nil
	}
	judge := &verifyimage.Judge{
		Verifier: e.engine.Images,
		Entries:  e.rule.images.entries,
		Policy:   e.origin.Name,
		Rule:     e.rule.Name,
		Access:   attestor.Access{Namespace: e.origin.Namespace, PullSecrets: e.pullSecrets()},
		Defaults: e.settings.Images,
		Scope:    scope,
		Pin:      e.request.Source != Scan,
	}
	judged, err := judge.Images(e.runtime.Context, fresh)
	if err != nil {
		return nil, err
	}
	for i, found := range images {
		if outcomes[i].Status == verifyimage.Unjudged {
			outcomes[i] = *judged[found.Image]
		}
	}
	return outcomes, nil
}

// admittedBefore tells how the running rule admitted an image that an update leaves where it was. Such an image is not
// verified again, so that an expired attestation or a registry outage does not freeze what is already running.
func (e *Evaluation) admittedBefore() func(imageref.Found) verifyimage.Status {
	record := verifyimage.ReadRecord(e.request.OldObject, e.request.Namespace, e.engine.Images.Seal)
	var old []imageref.Found
	if record != nil {
		old, _ = e.findImages(e.rule.images, e.request.OldObject) // without them, every image is verified
	}
	return func(found imageref.Found) verifyimage.Status {
		if !slices.Contains(old, found) {
			return verifyimage.Unjudged
		}
		return record.Admitted(e.recordedPolicy(), e.rule.Name, found.Reference())
	}
}

func (e *Evaluation) recordedPolicy() string { return e.origin.Namespace + "/" + e.origin.Name }

// worstImages gives the verdict of the images that fared worst, and warns of those that were skipped.
func worstImages(outcomes []verifyimage.Outcome) Verdict {
	var worst verifyimage.Outcome
	messages := map[verifyimage.Status][]string{}
	for _, outcome := range outcomes {
		if outcome.Entry == nil || slices.Contains(messages[outcome.Status], outcome.Message) {
			continue
		}
		messages[outcome.Status] = append(messages[outcome.Status], outcome.Message)
		if outcome.Status > worst.Status {
			worst = outcome
		}
	}
	if worst.Entry == nil {
		return Verdict{}
	}
	return Verdict{
		Status:  imageStatuses[worst.Status],
		Message: strings.Join(messages[worst.Status], "; "),
		Detail:  &Detail{Source: worst.Entry.Path, Warning: strings.Join(messages[verifyimage.Skipped], "; ")},
	}
}
