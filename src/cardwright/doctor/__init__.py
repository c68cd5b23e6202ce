"""Live checks: does the agent do what its card says?"""
