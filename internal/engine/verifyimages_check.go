package engine

import (
	"slices"
	"strings"

	kyvernov1 "github.com/pedalion/pedalion/api/kyverno/v1"
	"github.com/pedalion/pedalion/internal/engine/imageref"
	"github.com/pedalion/pedalion/internal/engine/jmespath"
	"github.com/pedalion/pedalion/internal/engine/verifyimage"
)

// checkImages enforces required and verifyDigest on the object as it will be stored. Any mutating webhook may have
// changed its images or annotations since VerifyImages saw it, so the images are judged again, mostly from the cache.
func (e *Evaluation) checkImages(rule *Rule, action kyvernov1.FailureAction) Result {
	checks := func(entry *verifyimage.Entry) bool { return entry.Required || entry.VerifyDigest }
	if e.request.Source == Scan || !slices.ContainsFunc(rule.images.entries, checks) {
		return Result{}
	}
	return e.runOnImages(rule, action, e.checkFoundImages)
}

// imageCheck is what the entries that name an image ask of it.
type imageCheck struct {
	imageref.Found
	required, missingDigest bool
	// pinnable is set if a digest should have been added. If an outage prevented that, the failure policy decides.
	pinnable bool
}

func (r *imageRule) check(found imageref.Found) imageCheck {
	check := imageCheck{Found: found}
	for _, entry := range r.covering(found.Image) {
		check.required = check.required || entry.Required
		check.missingDigest = check.missingDigest || entry.VerifyDigest && found.Digest == ""
		check.pinnable = check.pinnable || entry.MutateDigest
	}
	return check
}

func (e *Evaluation) checkFoundImages(scope jmespath.Scope, images []imageref.Found) Verdict {
	var (
		checks []imageCheck
		judged []imageref.Found
	)
	for _, found := range images {
		check := e.rule.images.check(found)
		if check.missingDigest && !check.pinnable {
			return missingDigest(found)
		}
		if check.required || check.missingDigest {
			checks, judged = append(checks, check), append(judged, found)
		}
	}
	outcomes, err := e.judgeImages(scope, judged)
	if err != nil {
		return errorf("%v", err)
	}
	return checkedImages(checks, outcomes, len(images))
}

// checkedImages gives the first failure, else the first outage, else a pass that names the skipped images.
func checkedImages(checks []imageCheck, outcomes []verifyimage.Outcome, total int) Verdict {
	var (
		outage  Verdict
		skipped []string
	)
	for i, check := range checks {
		switch status := outcomes[i].Status; {
		case status == verifyimage.Undecided:
			outage = errorf("%s", outcomes[i].Message)
		case check.missingDigest:
			return missingDigest(check.Found)
		case status == verifyimage.Skipped:
			skipped = append(skipped, check.Reference())
		case status != verifyimage.Verified:
			return Verdict{Status: Fail, Message: "unverified image " + check.Reference()}
		}
	}
	switch {
	case outage.given():
		return outage
	case len(skipped) == total:
		return Verdict{Status: Skip, Message: "image skipped, skipped images: " + strings.Join(skipped, " ")}
	case len(skipped) > 0:
		return Verdict{Status: Pass, Message: "image verified, skipped images: " + strings.Join(skipped, " ")}
	}
	return Verdict{Status: Pass, Message: "image verified"}
}

func missingDigest(found imageref.Found) Verdict {
	return Verdict{Status: Fail, Message: "missing digest for " + found.Reference()}
}
