/* A library that a plugin finds through $ORIGIN. */
int helper_hundreds(void) { return 700; }
