package policycheck

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	kyvernov1 "github.com/pedalion/pedalion/api/kyverno/v1"
)

func (r *ruleCheck) checkVerifyImages() {
	if len(r.rule.ImageExtractors) > 0 && len(r.rule.VerifyImages) == 0 {
		r.forbid(r.path.Child("imageExtractors"), "can only be used with verifyImages")
	}
	for i, entry := range r.rule.VerifyImages {
		path := r.path.Child("verifyImages").Index(i)
		action := cmp.Or(entry.FailureAction, r.spec.ValidationFailureAction, r.defaultAction, kyvernov1.Audit)
		if action.Canonical() == kyvernov1.Audit && ptr.Deref(entry.MutateDigest, true) {
			r.invalid(path.Child("mutateDigest"), true, "mutateDigest must be set to false for 'Audit' failure action")
		}
		if r.namespace != "" {
			r.checkOwnCredentials(r.written.at("verifyImages").items()[i])
		}
		for j, attestation := range entry.Attestations {
			r.checkAttestation(&attestation, &entry, path.Child("attestations").Index(j))
		}
	}
}

func (r *ruleCheck) checkAttestation(a *kyvernov1.Attestation, entry *kyvernov1.ImageVerification, path *field.Path) {
	if a.PredicateType != "" {
		r.warn(path.Child("predicateType"), "predicateType has been deprecated use 'type: %s' instead", a.PredicateType)
	}
	if len(a.Attestors) == 0 && entry.Key+entry.Issuer+entry.Subject+entry.Roots == "" {
		r.warn(path, "has no attestors, so it accepts any certificate that Fulcio issued")
	}
}

// checkOwnCredentials keeps a namespaced Policy from using the operator's identity.
func (r *ruleCheck) checkOwnCredentials(entry node) {
	for _, text := range entry.strings() {
		switch place := text.path.String(); {
		case strings.Contains(place, ".imageRegistryCredentials.providers["):
			r.forbid(text.path, "a Policy cannot use the operator's credential providers; name a Secret")
		case strings.HasSuffix(place, ".keys.kms"):
			r.forbid(text.path, "a Policy cannot use the operator's access to a KMS; give the public key")
		}
	}
}
