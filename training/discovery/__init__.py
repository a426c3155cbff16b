"""Facts from sentences, with no labelled examples (Simon, Guigue and Piwowarski, ACL 2019)."""
